#include "explore/scenario_values.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include <fmt/core.h>

#include "explore/unread_lists.h"
#include "lua/runtime.h"
#include "protocol/text.h"

namespace redlin::scenario {
namespace {

constexpr char msgpack_mark = '*';

// Replaces the value on top of the stack by what cmsgpack's function makes of it.
void apply_msgpack(lua_State* lua, const char* function) {
  lua_getglobal(lua, "cmsgpack");
  lua_getfield(lua, -1, function);
  lua_replace(lua, -2);
  lua_insert(lua, -2);
  lua_call(lua, 1, 1);
}

void append_value(lua_State* lua, int index, int depth, std::string& text) {
  constexpr int depth_max = 16;
  lua::Runtime::of(lua).charge(lua, 1);
  if (lua_type(lua, index) == LUA_TNUMBER) {
    text += fmt::format("{}", lua_tonumber(lua, index));
  } else if (lua_type(lua, index) == LUA_TSTRING) {
    text += lua::to_view(lua, index);
  } else if (lua_istable(lua, index) && depth < depth_max) {
    luaL_checkstack(lua, 3, "nested too deeply");
    const int top = lua_gettop(lua);
    for (lua_pushnil(lua); lua_next(lua, index) != 0; lua_pop(lua, 1)) {
      append_value(lua, top + 1, depth + 1, text);
      append_value(lua, top + 2, depth + 1, text);
    }
  } else {
    text += lua_toboolean(lua, index) != 0 ? "true" : luaL_typename(lua, index);
  }
  text += ',';
}

// The strings of the list that is the first argument, in groups of `width`, sorted.
std::vector<std::vector<std::string>> sorted_rows(lua_State* lua, std::size_t width) {
  UnreadLists::unwrap(lua, 1);
  luaL_checktype(lua, 1, LUA_TTABLE);
  const std::size_t size = lua_objlen(lua, 1);
  luaL_argcheck(lua, size % width == 0, 1, "fields and values expected");
  std::vector<std::vector<std::string>> rows(size / width);
  for (std::size_t index = 0; index < size; ++index, lua_pop(lua, 1)) {
    lua_rawgeti(lua, 1, static_cast<int>(index) + 1);
    luaL_argcheck(lua, lua_isstring(lua, -1) != 0, 1, "a list of strings expected");
    lua::Runtime::of(lua).require_memory(lua, (index + 1) * lua_objlen(lua, -1));
    rows[index / width].emplace_back(lua::to_view(lua, -1));
  }
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

std::string pop_encoded(lua_State* lua) {
  const double number = lua_type(lua, -1) == LUA_TNUMBER ? lua_tonumber(lua, -1) : NAN;
  std::string encoded;
  if (std::abs(number) <= 0x1p53 && number == std::trunc(number)) {
    encoded = std::to_string(static_cast<std::int64_t>(number));
  } else if (!lua_isnil(lua, -1)) {
    apply_msgpack(lua, "pack");
    (encoded = msgpack_mark) += lua::to_view(lua, -1);
  }
  lua_pop(lua, 1);
  return encoded;
}

void push_encoded(lua_State* lua, std::string_view encoded) {
  if (encoded.empty()) return lua_pushnil(lua);
  if (const auto number = parse_integer(encoded)) return lua_pushnumber(lua, static_cast<double>(*number));
  lua::push(lua, encoded.substr(1));
  apply_msgpack(lua, "unpack");
}

std::string text_of_value(lua_State* lua) {
  std::string text;
  append_value(lua, lua_gettop(lua), 0, text);
  return text;
}

int fields_of_list(lua_State* lua) {
  const auto rows = sorted_rows(lua, 2);
  lua_newtable(lua);
  for (const auto& row : rows) {
    lua::push(lua, row[0]);
    lua::push(lua, row[1]);
    lua_rawset(lua, -3);
  }
  return 1;
}

int sorted_list(lua_State* lua) {
  const auto rows = sorted_rows(lua, 1);
  lua_newtable(lua);
  for (int index = 0; const auto& row : rows) {
    lua::push(lua, row[0]);
    lua_rawseti(lua, -2, ++index);
  }
  return 1;
}

}  // namespace redlin::scenario
