#include "lua/functions.h"

#include <algorithm>
#include <functional>

#include <boost/container_hash/hash.hpp>

#include "lua/libraries.h"
#include "lua/redis_api.h"
#include "lua/runtime.h"
#include "lua/sealed.h"
#include "lua/shebang.h"
#include "protocol/text.h"

namespace redlin::lua {
namespace {

// The upvalues of redis.register_function. The list is null once the library has loaded.
constexpr int function_list_upvalue = lua_upvalueindex(1);
constexpr int callbacks_upvalue = lua_upvalueindex(2);

void read_flag_table(lua_State* lua, ScriptFlags& flags) {
  for (int i = 1; lua_rawgeti(lua, -1, i), !lua_isnil(lua, -1); ++i, lua_pop(lua, 1)) {
    if (!add_flag(flags, to_lower(to_view(lua, -1)))) raise_redis_error(lua, "unknown flag given");
  }
  lua_pop(lua, 1);
}

// Reads the table at index 1, and leaves its name and callback at indexes 1 and 2.
void read_named_arguments(lua_State* lua, LibraryFunction& function) {
  if (!lua_istable(lua, 1))
    raise_redis_error(lua, "redis.register_function takes a table, or a name and a callback");
  lua_settop(lua, 3);
  for (lua_pushnil(lua); lua_next(lua, 1) != 0; lua_settop(lua, 4)) {
    const auto key = lua_type(lua, -2) == LUA_TSTRING ? to_view(lua, -2) : "";
    if (is_word(key, "CALLBACK")) {
      lua_replace(lua, 2);
    } else if (is_word(key, "FUNCTION_NAME")) {
      lua_replace(lua, 3);
    } else if (is_word(key, "DESCRIPTION") && lua_isstring(lua, -1) != 0) {
      function.description = to_view(lua, -1);
    } else if (is_word(key, "FLAGS") && lua_istable(lua, -1)) {
      read_flag_table(lua, function.flags);
    } else {
      raise_redis_error(lua, "unknown argument given to redis.register_function");
    }
  }
  lua_replace(lua, 1);
}

int register_function(lua_State* lua) {
  auto* functions = static_cast<std::vector<LibraryFunction>*>(lua_touserdata(lua, function_list_upvalue));
  if (functions == nullptr)
    raise_redis_error(lua, "redis.register_function can only be called on FUNCTION LOAD command");
  LibraryFunction function;
  if (lua_gettop(lua) == 1) read_named_arguments(lua, function);
  if (lua_gettop(lua) != 2 || !lua_isfunction(lua, 2)) {
    raise_redis_error(lua, "redis.register_function must get a function name and a callback");
  }
  function.name = to_view(lua, 1);
  if (!is_valid_name(function.name)) {
    raise_redis_error(lua, "Function names can only contain letters, numbers, or underscores(_)");
  }
  auto& runtime = Runtime::of(lua);
  runtime.charge(lua, functions->size());
  runtime.require_memory(
      lua, (functions->size() + 1) * (function.name.size() + function.description.value_or("").size()));
  if (std::ranges::count(*functions, function.name, &LibraryFunction::name) > 0) {
    raise_redis_error(lua, "Function already exists in the library");
  }
  functions->push_back(std::move(function));
  lua_rawseti(lua, callbacks_upvalue, static_cast<int>(functions->size()));
  return 0;
}

// Hashes all that a value reaches. A table or a Lua function joins the queue when first met.
class StateHasher {
 public:
  explicit StateHasher(lua_State* lua) : lua_(lua), queue_(lua_gettop(lua) + 1) { lua_newtable(lua); }

  std::uint64_t hash_from(int root) {
    add(root);
    const int object = queue_ + 1;
    for (int next = 1; next <= queued_; ++next, lua_settop(lua_, queue_)) {
      lua_rawgeti(lua_, queue_, next);
      for (int i = 1; lua_getupvalue(lua_, object, i) != nullptr; ++i, lua_pop(lua_, 1)) add(object + 1);
      if (!lua_istable(lua_, object) || push_contents(lua_, object)) continue;
      for (lua_pushnil(lua_); lua_next(lua_, object) != 0; lua_pop(lua_, 1)) {
        add(object + 1);
        add(object + 2);
      }
      if (lua_getmetatable(lua_, object) != 0) add(object + 1);
    }
    lua_settop(lua_, queue_ - 1);
    return hash_;
  }

 private:
  void add(int index) {
    const int type = lua_type(lua_, index);
    boost::hash_combine(hash_, type);
    if (type == LUA_TSTRING) {
      boost::hash_combine(hash_, std::hash<std::string_view>()(to_view(lua_, index)));
    } else if (type < LUA_TSTRING) {
      boost::hash_combine(hash_, lua_tonumber(lua_, index) + lua_toboolean(lua_, index));
    } else {
      boost::hash_combine(hash_, lua_topointer(lua_, index));
      if (lua_iscfunction(lua_, index) == 0) enqueue_once(index);
    }
    Runtime::of(lua_).charge(lua_, 1);
  }

  void enqueue_once(int index) {
    lua_pushvalue(lua_, index);
    lua_rawget(lua_, queue_);
    if (lua_isnil(lua_, -1)) {
      lua_pushvalue(lua_, index);
      lua_pushboolean(lua_, 1);
      lua_rawset(lua_, queue_);
      lua_pushvalue(lua_, index);
      lua_rawseti(lua_, queue_, ++queued_);
    }
    lua_pop(lua_, 1);
  }

  lua_State* lua_;
  int queue_;  // A table of the objects met: by number, and as keys.
  int queued_ = 0;
  std::size_t hash_ = 0;
};

int find_loading_field(lua_State* lua) {
  if (push_server_version(lua, to_view(lua, 2))) return 1;
  return refuse_missing_name(lua);
}

}  // namespace

std::vector<LibraryFunction> register_functions(lua_State* lua) {
  std::vector<LibraryFunction> functions;
  const int chunk = lua_gettop(lua);
  const int callbacks = chunk + 1;
  const int registrar = chunk + 2;
  const int environment = chunk + 3;
  lua_newtable(lua);
  lua_pushlightuserdata(lua, &functions);
  lua_pushvalue(lua, callbacks);
  lua_pushcclosure(lua, register_function, 2);

  lua_newtable(lua);
  lua_newtable(lua);
  add_redis_log(lua);
  lua_pushvalue(lua, registrar);
  lua_setfield(lua, -2, "register_function");
  set_index_function(lua, find_loading_field);
  seal(lua);
  lua_pushvalue(lua, -1);
  lua_setfield(lua, -3, "server");  // Only Valkey has this name for it, but loading knows no dialect.
  lua_setfield(lua, -2, "redis");
  set_index_function(lua, refuse_missing_name);
  seal(lua);

  lua_pushvalue(lua, environment);
  lua_setfenv(lua, chunk);
  lua_pushvalue(lua, chunk);
  lua_call(lua, 0, 0);

  // From now on the functions see what scripts see.
  lua_getmetatable(lua, LUA_GLOBALSINDEX);
  lua_setmetatable(lua, environment);
  lua_pushnil(lua);
  lua_setupvalue(lua, registrar, 1);
  lua_settop(lua, callbacks);
  lua_replace(lua, chunk);
  return functions;
}

std::uint64_t hash_kept_state(lua_State* lua) {
  const int callbacks = lua_gettop(lua);
  return StateHasher(lua).hash_from(callbacks);
}

}  // namespace redlin::lua
