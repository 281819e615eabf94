#include "lua/libraries.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "lua/runtime.h"
#include "lua/sealed.h"

extern "C" int luaopen_bit(lua_State* lua);

namespace redlin::lua {
namespace {

// Redis draws from the generator of POSIX's lrand48.
constexpr std::uint64_t random_state_of(int seed) {
  return (std::uint64_t{static_cast<std::uint32_t>(seed)} << 16U) | 0x330EU;
}

int math_randomseed(lua_State* lua) {
  Runtime::of(lua).current().random_state = random_state_of(luaL_checkint(lua, 1));
  return 0;
}

int math_random(lua_State* lua) {
  auto& runtime = Runtime::of(lua);
  auto& state = runtime.current().random_state;
  // Only Redis 6.2 seeds the generator for each script.
  if (!state && runtime.current().releases != release::redis_6_2) runtime.undetermined(lua, "math.random");
  state = ((state.value_or(random_state_of(runtime.current().random_seed)) * 0x5DEECE66DU) + 0xBU) &
          0xFFFF'FFFF'FFFFU;
  const double fraction = static_cast<double>((*state >> 17U) % INT32_MAX) / INT32_MAX;
  const int count = lua_gettop(lua);
  if (count > 2) raise(lua, "wrong number of arguments");
  if (count == 0) {
    lua_pushnumber(lua, fraction);
    return 1;
  }
  const double low = count == 2 ? luaL_checkint(lua, 1) : 1;
  const double high = luaL_checkint(lua, count);
  luaL_argcheck(lua, low <= high, count, "interval is empty");
  if (high - low >= INT32_MAX) runtime.undetermined(lua, "math.random over a range that overflows an int");
  lua_pushnumber(lua, std::floor(fraction * (high - low + 1)) + low);
  return 1;
}

// The stock one negates a negative width, which overflows for the least int, and then writes past its buffer.
int bit_tohex(lua_State* lua) {
  if (lua_isnumber(lua, 2) == 0) return call_replaced(lua);
  lua_pushvalue(lua, lua_upvalueindex(2));
  lua_pushvalue(lua, 2);
  lua_call(lua, 1, 1);
  lua_pushnumber(lua, std::max(lua_tonumber(lua, -1), -8.0));
  lua_replace(lua, 2);
  return call_replaced(lua);
}

void guard_bit(lua_State* lua) {
  lua_getfield(lua, -1, "tohex");
  lua_getfield(lua, -2, "tobit");
  lua_pushcclosure(lua, bit_tohex, 2);
  lua_setfield(lua, -2, "tohex");
}

int os_clock(lua_State* lua) {
  Runtime::of(lua).undetermined(lua, "os.clock");
  lua_pushnumber(lua, 0);
  return 1;
}

// __index of the globals, for those that only some releases have.
int find_optional_global(lua_State* lua) {
  auto& runtime = Runtime::of(lua);
  const auto name = to_view(lua, 2);
  if (name == "server" && runtime.behaves_like(lua, release::valkey_9_1)) {
    lua_getfield(lua, 1, "redis");
  } else if (name == "os" && runtime.behaves_like(lua, release::since_7_4)) {
    lua_newtable(lua);
    set_functions(lua, {{"clock", os_clock}});
    seal(lua);
  } else if (name == "print" && runtime.behaves_like(lua, release::redis_6_2)) {
    lua_pushcfunction(lua, [](lua_State*) { return 0; });
  } else {
    // Security updates of each release took these away.
    if (name == "getfenv" || name == "setfenv" || name == "newproxy") runtime.undetermined(lua, name);
    refuse_missing_name(lua);
  }
  return 1;
}

// With the globals on top of the stack.
void seal_library(lua_State* lua, const char* name, void (*prepare)(lua_State*)) {
  lua_getfield(lua, -1, name);
  if (lua_isnil(lua, -1)) {
    lua_pop(lua, 1);
    lua_newtable(lua);
  }
  prepare(lua);
  seal(lua);
  lua_setfield(lua, -2, name);
}

// Methods are still found in the string library itself, but getmetatable('') shows only proxies.
void seal_string_metatable(lua_State* lua) {
  push(lua, "");
  lua_getmetatable(lua, -1);
  lua_newtable(lua);
  lua_getglobal(lua, "string");
  lua_setfield(lua, -2, "__index");
  seal(lua);
  lua_setfield(lua, -2, "__metatable");
  lua_pop(lua, 2);
}

}  // namespace

void guard_math(lua_State* lua) {
  set_functions(lua, {{"random", math_random}, {"randomseed", math_randomseed}});
}

void set_index_function(lua_State* lua, lua_CFunction index) {
  lua_newtable(lua);
  set_functions(lua, {{"__index", index}});
  lua_setmetatable(lua, -2);
}

int refuse_missing_name(lua_State* lua) {
  raise(lua, "Script attempted to access nonexistent global variable '" + std::string(to_view(lua, 2)) + "'");
}

void open_libraries(lua_State* lua) {
  for (const lua_CFunction open : {luaopen_base, luaopen_table, luaopen_string, luaopen_math, luaopen_bit}) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 0);
  }
  lua_pushvalue(lua, LUA_GLOBALSINDEX);
  for (const char* name : {"dofile", "loadfile", "print", "getfenv", "setfenv", "newproxy"}) {
    lua_pushnil(lua);
    lua_setfield(lua, -2, name);
  }
  guard_base(lua);
  seal_library(lua, "coroutine", guard_coroutine);
  seal_library(lua, "table", guard_table);
  seal_library(lua, "math", guard_math);
  seal_library(lua, "string", guard_string);
  seal_library(lua, "bit", guard_bit);
  seal_library(lua, "cjson", open_json);
  seal_library(lua, "cmsgpack", open_msgpack);
  seal_library(lua, "struct", open_struct);
  seal_string_metatable(lua);

  set_index_function(lua, find_optional_global);
  lua_pushvalue(lua, -1);
  seal(lua);
  lua_pushvalue(lua, -1);
  lua_setfield(lua, -3, "_G");
  lua_replace(lua, LUA_GLOBALSINDEX);
}

}  // namespace redlin::lua
