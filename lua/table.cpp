// The table functions that could otherwise outrun the budget, or write to a sealed table.
#include <algorithm>

#include "lua/libraries.h"
#include "lua/runtime.h"
#include "lua/sealed.h"

namespace redlin::lua {
namespace {

// A table's length can be far more than its memory, so each move of an element is charged.
void move_element(lua_State* lua, int from, int to) {
  Runtime::of(lua).charge(lua, 1);
  lua_rawgeti(lua, 1, from);
  lua_rawseti(lua, 1, to);
}

int writable_length(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  require_writable(lua, 1);
  return static_cast<int>(std::min<std::size_t>(lua_objlen(lua, 1), INT32_MAX - 1));
}

int table_insert(lua_State* lua) {
  const int end = writable_length(lua) + 1;
  const int count = lua_gettop(lua);
  if (count != 2 && count != 3) raise(lua, "wrong number of arguments to 'insert'");
  const int position = count == 3 ? luaL_checkint(lua, 2) : end;
  for (int i = end; i > position; --i) move_element(lua, i - 1, i);
  lua_rawseti(lua, 1, position);
  return 0;
}

int table_remove(lua_State* lua) {
  const int last = writable_length(lua);
  const int position = luaL_optint(lua, 2, last);
  if (position < 1 || position > last) return 0;
  lua_rawgeti(lua, 1, position);
  for (int i = position; i < last; ++i) move_element(lua, i + 1, i);
  lua_pushnil(lua);
  lua_rawseti(lua, 1, last);
  return 1;
}

// Stands for a callback of two arguments, which may be a C function that no hook sees. Nil means less-than.
int call_charged(lua_State* lua) {
  constexpr std::size_t bytes_per_instruction = 16;
  const auto bytes = lua_type(lua, 1) == LUA_TSTRING ? lua_objlen(lua, 1) : 0;
  Runtime::of(lua).charge(lua, 1 + (bytes / bytes_per_instruction));
  if (lua_isnil(lua, lua_upvalueindex(1))) {
    lua_pushboolean(lua, lua_lessthan(lua, 1, 2));
  } else {
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, 2, 1);
  }
  return 1;
}

int call_with_charged_function(lua_State* lua) {
  lua_settop(lua, 2);
  if (lua_isnil(lua, 2) || lua_iscfunction(lua, 2) != 0) lua_pushcclosure(lua, call_charged, 1);
  return call_replaced(lua);
}

int table_foreachi(lua_State* lua) {
  luaL_checktype(lua, 2, LUA_TFUNCTION);
  return call_with_charged_function(lua);
}

int table_foreach(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  for (lua_pushnil(lua); next_entry(lua, 1);) lua_pop(lua, 1);
  return table_foreachi(lua);
}

}  // namespace

void guard_table(lua_State* lua) {
  set_functions(lua, {{"insert", table_insert},
                      {"remove", table_remove},
                      {"sort", call_with_charged_function},
                      {"foreach", table_foreach},
                      {"foreachi", table_foreachi}});
}

}  // namespace redlin::lua
