// The base and coroutine functions that could otherwise outrun the budget, catch a stop, write to a
// sealed table, or show something that differs between servers.
#include <algorithm>
#include <string>

#include "lua/libraries.h"
#include "lua/runtime.h"
#include "lua/sealed.h"
#include "protocol/text.h"

namespace redlin::lua {
namespace {

// Calls `function`, which may catch errors, and goes on unwinding if what it caught was a stop.
int call_catching(lua_State* lua, lua_CFunction function) {
  auto& runtime = Runtime::of(lua);
  ++runtime.current().catchers;
  const int results = function(lua);
  --runtime.current().catchers;
  runtime.rethrow_if_stopped(lua);
  return results;
}

int base_pcall(lua_State* lua) {
  // Redis 7 has a pcall of its own, which even catches the lack of a function.
  if (lua_gettop(lua) == 0 && Runtime::of(lua).behaves_like(lua, release::since_7_0)) lua_pushnil(lua);
  const int results = call_catching(lua, call_replaced);
  if (lua_toboolean(lua, 1) != 0 || !lua_istable(lua, 2)) return results;
  // Redis 7 raises errors as {err = text}, and unwraps them here for the sake of older scripts.
  lua_getfield(lua, 2, "err");
  if (!Runtime::of(lua).behaves_like(lua, release::since_7_0)) {
    lua_pop(lua, 1);
  } else if (lua_isstring(lua, 3) != 0) {
    lua_remove(lua, 2);
  }
  return lua_gettop(lua);  // Redis 7 leaves any other value of the field as a third result.
}

// Lua calls a handler with the hook switched off if the hook itself raised the error.
int handle_unless_stopped(lua_State* lua) {
  if (Runtime::of(lua).stopped()) return 1;
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, 1, 1);
  return 1;
}

int base_xpcall(lua_State* lua) {
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_pushcclosure(lua, handle_unless_stopped, 1);
  return call_catching(lua, call_replaced);
}

// Results for the message on top of the stack.
int nil_and_message(lua_State* lua) {
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

int compile_or_explain(lua_State* lua, std::string_view source, const char* chunk_name) {
  return compile_chunk(lua, source, chunk_name) ? 1 : nil_and_message(lua);
}

int base_loadstring(lua_State* lua) {
  const auto source = check_view(lua, 1);
  return compile_or_explain(lua, source, luaL_optstring(lua, 2, lua_tostring(lua, 1)));
}

// Joins the pieces that the function at index 1 gives.
int read_pieces(lua_State* lua) {
  auto& runtime = Runtime::of(lua);
  for (std::string source;; lua_pop(lua, 1)) {
    lua_pushvalue(lua, 1);
    lua_call(lua, 0, 1);
    if (!lua_isnil(lua, -1) && lua_isstring(lua, -1) == 0) raise(lua, "reader function must return a string");
    const auto piece = to_view(lua, -1);
    if (piece.empty()) {
      push(lua, source);
      return 1;
    }
    runtime.charge(lua, piece.size());
    runtime.require_memory(lua, source.size() + piece.size());
    source += piece;
  }
}

int base_load(lua_State* lua) {
  const char* chunk_name = luaL_optstring(lua, 2, "=(load)");
  luaL_checktype(lua, 1, LUA_TFUNCTION);
  lua_pushcfunction(lua, read_pieces);
  lua_pushvalue(lua, 1);
  if (call_catching(lua, [](lua_State* caller) { return lua_pcall(caller, 1, 1, 0); }) != 0)
    return nil_and_message(lua);
  return compile_or_explain(lua, to_view(lua, -1), chunk_name);
}

int base_rawset(lua_State* lua) {
  require_writable(lua, 1);
  return call_replaced(lua);
}

int base_rawget(lua_State* lua) {
  unseal(lua, 1);
  return call_replaced(lua);
}

int base_setmetatable(lua_State* lua) {
  require_writable(lua, 1);
  const int results = call_replaced(lua);
  if (luaL_getmetafield(lua, 1, "__mode") != 0) {
    lua_pop(lua, 1);
    Runtime::of(lua).undetermined(lua, "a weak table");
  }
  return results;
}

int base_next(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_settop(lua, 2);
  if (push_contents(lua, 1)) {
    lua_replace(lua, 1);
    Runtime::of(lua).undetermined(lua, "the list of built-in names");
  }
  if (next_entry(lua, 1)) return 2;
  lua_pushnil(lua);
  return 1;
}

int base_pairs(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_pushcfunction(lua, base_next);
  lua_pushvalue(lua, 1);
  lua_pushnil(lua);
  return 3;
}

// The stock one overflows an int while it counts the results, and then the stack.
int base_unpack(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  const std::int64_t first = luaL_optint(lua, 2, 1);
  const std::int64_t last = luaL_optint(lua, 3, static_cast<int>(lua_objlen(lua, 1)));
  if (last - first >= LUAI_MAXCSTACK) raise(lua, "too many results to unpack");
  luaL_checkstack(lua, static_cast<int>(std::max<std::int64_t>(last - first + 1, 0)),
                  "too many results to unpack");
  const int top = lua_gettop(lua);
  for (auto i = first; i <= last; ++i) lua_rawgeti(lua, 1, static_cast<int>(i));
  return lua_gettop(lua) - top;
}

bool is_object(lua_State* lua, int index) { return lua_type(lua, index) > LUA_TSTRING; }

// Scripts mostly convert counters, for which strtod is slow.
int base_tonumber(lua_State* lua) {
  const bool is_text = lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING;
  const auto integer = is_text ? parse_integer(to_view(lua, 1)) : std::nullopt;
  if (!integer) return call_replaced(lua);
  lua_pushnumber(lua, static_cast<double>(*integer));
  return 1;
}

int base_tostring(lua_State* lua) {
  if (is_object(lua, 1) && luaL_getmetafield(lua, 1, "__tostring") == 0) {
    // Not the real address, which would make two runs differ.
    Runtime::of(lua).undetermined(lua, "an address");
    lua_pushfstring(lua, "%s: 0x000000000000", luaL_typename(lua, 1));
    return 1;
  }
  return call_replaced(lua);
}

int base_gcinfo(lua_State* lua) {
  Runtime::of(lua).undetermined(lua, "the collector's state");
  lua_pushinteger(lua, 0);
  return 1;
}

// The collector's settings would outlast the script, so they are left unchanged.
int base_collectgarbage(lua_State* lua) {
  const std::string_view option = luaL_optstring(lua, 1, "collect");
  luaL_optinteger(lua, 2, 0);  // Only for its error.
  if (option != "collect" && option != "stop" && option != "restart") return base_gcinfo(lua);
  lua_pushinteger(lua, 0);
  return 1;
}

int coroutine_create(lua_State* lua) {
  call_replaced(lua);
  Runtime::of(lua).adopt(lua_tothread(lua, -1));
  return 1;
}

// It passes errors on, stops included, so only the new coroutine needs attention.
int coroutine_wrap(lua_State* lua) {
  call_replaced(lua);
  lua_getupvalue(lua, -1, 1);
  Runtime::of(lua).adopt(lua_tothread(lua, -1));
  lua_pop(lua, 1);
  return 1;
}

int coroutine_resume(lua_State* lua) { return call_catching(lua, call_replaced); }

// A script runs on a hidden coroutine, but must seem to be on the main thread.
int coroutine_running(lua_State* lua) {
  if (!Runtime::of(lua).is_script(lua)) return call_replaced(lua);
  lua_pushnil(lua);
  return 1;
}

int coroutine_yield(lua_State* lua) {
  if (!Runtime::of(lua).is_script(lua)) return call_replaced(lua);
  lua_pushliteral(lua, "attempt to yield across metamethod/C-call boundary");
  raise_top(lua);
}

// Whether the place of this key in a table depends on the server. Valkey hashes strings in its own way,
// Redis 7 only those that are long, and objects go by their address.
bool hashes_differently(lua_State* lua, int key) {
  constexpr std::size_t long_string_bytes = 32;
  if (lua_type(lua, key) != LUA_TSTRING) return is_object(lua, key);
  const auto releases = Runtime::of(lua).current().releases;
  return (releases & (lua_objlen(lua, key) < long_string_bytes ? release::valkey_9_1 : release::since_7_0)) !=
         0;
}

}  // namespace

bool next_entry(lua_State* lua, int table, bool* order_may_differ) {
  auto& runtime = Runtime::of(lua);
  runtime.charge(lua, 1);
  bool alone = lua_isnil(lua, -1);
  if (lua_next(lua, table) == 0) return false;
  if (!hashes_differently(lua, -2)) return true;
  lua_pushvalue(lua, -2);
  if (lua_next(lua, table) != 0) {
    lua_pop(lua, 2);
    alone = false;
  }
  if (!alone) runtime.undetermined(lua, "the order of a table's keys");
  if (!alone && order_may_differ != nullptr) *order_may_differ = true;
  return true;
}

void guard_base(lua_State* lua) {
  set_functions(lua, {{"pcall", base_pcall},
                      {"xpcall", base_xpcall},
                      {"load", base_load},
                      {"loadstring", base_loadstring},
                      {"rawset", base_rawset},
                      {"rawget", base_rawget},
                      {"setmetatable", base_setmetatable},
                      {"next", base_next},
                      {"pairs", base_pairs},
                      {"unpack", base_unpack},
                      {"tonumber", base_tonumber},
                      {"tostring", base_tostring},
                      {"gcinfo", base_gcinfo},
                      {"collectgarbage", base_collectgarbage}});
}

void guard_coroutine(lua_State* lua) {
  set_functions(lua, {{"create", coroutine_create},
                      {"wrap", coroutine_wrap},
                      {"resume", coroutine_resume},
                      {"running", coroutine_running},
                      {"yield", coroutine_yield}});
}

}  // namespace redlin::lua
