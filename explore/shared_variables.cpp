// A snapshot is a list of {object, name, copy of its contents}, in Lua, which keeps the objects alive.
#include "explore/shared_variables.h"

#include <cmath>

#include <boost/unordered/unordered_flat_set.hpp>

#include "lua/runtime.h"
#include "lua/sealed.h"

namespace redlin::scenario {
namespace {

constexpr int entry_size = 3;
constexpr std::string_view globals_name = "_G";

// Pushes a table with a table's fields and metatable, a function's captured variables by their number, or how
// far a coroutine has come.
void push_copy(lua_State* lua, int object) {
  lua_newtable(lua);
  const int copy = lua_gettop(lua);
  if (lua_istable(lua, object)) {
    for (lua_pushnil(lua); lua_next(lua, object) != 0;) {
      lua_pushvalue(lua, -2);
      lua_insert(lua, -2);
      lua_rawset(lua, copy);
    }
    lua_pushlightuserdata(lua, nullptr);
    if (lua_getmetatable(lua, object) != 0) lua_rawset(lua, copy);
    lua_settop(lua, copy);
  } else if (lua_isfunction(lua, object)) {
    for (int number = 1; lua_getupvalue(lua, object, number) != nullptr; ++number)
      lua_rawseti(lua, copy, number);
  } else {
    lua_pushinteger(lua, lua_status(lua_tothread(lua, object)));
    lua_rawseti(lua, copy, 1);
  }
}

// The variable behind this key of an object's copy. What a table holds goes by the table's own name.
std::string name_of_part(lua_State* lua, int object, std::string_view object_name, int key) {
  if (lua_isfunction(lua, object) && lua_iscfunction(lua, object) == 0) {
    const char* name = lua_getupvalue(lua, object, static_cast<int>(lua_tointeger(lua, key)));
    lua_pop(lua, 1);
    return name;
  }
  const bool is_global = object_name == globals_name && lua_type(lua, key) == LUA_TSTRING;
  return std::string(is_global ? lua::to_view(lua, key) : object_name);
}

// Pushes a key of the table `from` that has another value in `to`, if there is one.
bool push_differing_key(lua_State* lua, int from, int to) {
  const auto is_nan = [&](int index) {
    return lua_type(lua, index) == LUA_TNUMBER && std::isnan(lua_tonumber(lua, index));
  };
  for (lua_pushnil(lua); lua_next(lua, from) != 0;) {
    lua_pushvalue(lua, -2);
    lua_rawget(lua, to);
    const bool same = lua_rawequal(lua, -1, -2) != 0 || (is_nan(-1) && is_nan(-2));
    lua_pop(lua, 2);
    if (!same) return true;
  }
  return false;
}

}  // namespace

void take_snapshot(lua_State* lua) {
  const int roots = lua_gettop(lua);
  lua_newtable(lua);
  const int snapshot = roots + 1;
  int size = 0;
  boost::unordered_flat_set<const void*> seen;
  // Pops a value, and lists it if it can change. The built-in tables cannot.
  const auto add = [&](const auto& name) {
    const int value = lua_gettop(lua);
    const bool can_change =
        (lua_istable(lua, value) || lua_isfunction(lua, value) || lua_isthread(lua, value)) &&
        !lua::push_contents(lua, value);
    if (can_change && seen.insert(lua_topointer(lua, value)).second) {
      lua::push(lua, name());
      push_copy(lua, value);
      for (int field = entry_size; field > 0; --field) lua_rawseti(lua, snapshot, size + field);
      size += entry_size;
    }
    lua_settop(lua, value - 1);
  };
  for (lua_pushnil(lua); lua_next(lua, roots) != 0;) {
    const std::string_view name = lua_type(lua, -2) == LUA_TSTRING ? lua::to_view(lua, -2) : "clients";
    add([&] { return name; });
  }
  const int object = snapshot + 1;
  const int name = object + 1;
  const int copy = object + 2;
  for (int at = 0; at < size; at += entry_size, lua_settop(lua, snapshot)) {
    for (int field = 1; field <= entry_size; ++field) lua_rawgeti(lua, snapshot, at + field);
    const auto part_name = [&] { return name_of_part(lua, object, lua::to_view(lua, name), copy + 1); };
    for (lua_pushnil(lua); lua_next(lua, copy) != 0;) {
      add(part_name);
      lua_pushvalue(lua, -1);
      add(part_name);
    }
  }
  lua_replace(lua, roots);
}

std::optional<std::string> find_changed_variable(lua_State* lua, bool new_globals_count) {
  const int snapshot = lua_gettop(lua);
  const int object = snapshot + 1;
  const int before = object + 2;
  const int after = object + 3;
  const auto size = static_cast<int>(lua_objlen(lua, snapshot));
  for (int at = 0; at < size; at += entry_size, lua_settop(lua, snapshot)) {
    for (int field = 1; field <= entry_size; ++field) lua_rawgeti(lua, snapshot, at + field);
    push_copy(lua, object);
    const std::string_view name = lua::to_view(lua, object + 1);
    if (push_differing_key(lua, before, after) ||
        ((new_globals_count || name != globals_name) && push_differing_key(lua, after, before))) {
      return name_of_part(lua, object, name, after + 1);
    }
  }
  return std::nullopt;
}

}  // namespace redlin::scenario
