// The cmsgpack library, which Debian does not package.
#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <utility>

#include "lua/libraries.h"
#include "lua/runtime.h"
#include "lua/words.h"

namespace redlin::lua {
namespace {

// MessagePack's first bytes. Each sized kind is followed by its wider forms, doubling in size.
enum Tag : std::uint8_t {
  tag_short_map = 0x80,
  tag_short_array = 0x90,
  tag_short_string = 0xA0,
  tag_nil = 0xC0,
  tag_false = 0xC2,
  tag_true = 0xC3,
  tag_float = 0xCA,
  tag_double = 0xCB,
  tag_unsigned = 0xCC,
  tag_signed = 0xD0,
  tag_string = 0xD9,
  tag_array = 0xDC,
  tag_map = 0xDE,
  tag_short_negative = 0xE0,
};

// Writes the narrowest form that holds `bits`, of those that begin at `tag` with `size` bytes.
void pack_sized(std::string& out, unsigned tag, std::size_t size, std::uint64_t value, std::size_t bits) {
  for (; 8 * size < bits; size *= 2) ++tag;
  out += static_cast<char>(tag);
  append_word(out, value, size);
}

void pack_length(std::string& out, std::size_t length, Tag short_tag, Tag tag) {
  const bool is_string = tag == tag_string;
  if (length < (is_string ? 32U : 16U)) {
    out += static_cast<char>(short_tag + length);
  } else {
    pack_sized(out, tag, is_string ? 1 : 2, length, std::bit_width(length));
  }
}

void pack_number(std::string& out, double number) {
  if (number != std::trunc(number) || number < -0x1p63 || number >= 0x1p63) {
    const bool narrow = static_cast<float>(number) == number;
    const auto size = narrow ? sizeof(float) : sizeof(double);
    pack_sized(out, narrow ? tag_float : tag_double, size, float_word(number, size), 0);
    return;
  }
  const auto word = static_cast<std::uint64_t>(static_cast<std::int64_t>(number));
  if (number >= -32 && number <= 127) {
    out += static_cast<char>(word);
  } else if (number > 0) {
    pack_sized(out, tag_unsigned, 1, word, std::bit_width(word));
  } else {
    pack_sized(out, tag_signed, 1, word, std::bit_width(~word) + 1);
  }
}

void pack_value(lua_State* lua, int index, int depth, std::string& out);

void pack_table(lua_State* lua, int table, int depth, std::string& out) {
  luaL_checkstack(lua, 4, "nested too deeply");
  std::size_t count = 0;
  double last_index = 0;
  for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_pop(lua, 1), ++count) {
    const double key = lua_type(lua, -2) == LUA_TNUMBER ? lua_tonumber(lua, -2) : 0;
    last_index = key >= 1 && key == std::trunc(key) ? std::max(last_index, key) : HUGE_VAL;
  }
  const int top = lua_gettop(lua);
  if (last_index == static_cast<double>(count)) {
    pack_length(out, count, tag_short_array, tag_array);
    for (std::size_t i = 1; i <= count; ++i, lua_pop(lua, 1)) {
      lua_rawgeti(lua, table, static_cast<int>(i));
      pack_value(lua, top + 1, depth + 1, out);
    }
    return;
  }
  pack_length(out, count, tag_short_map, tag_map);
  for (lua_pushnil(lua); next_entry(lua, table); lua_pop(lua, 1)) {
    pack_value(lua, top + 1, depth + 1, out);
    pack_value(lua, top + 2, depth + 1, out);
  }
}

void pack_value(lua_State* lua, int index, int depth, std::string& out) {
  constexpr int depth_max = 16;  // Redis packs anything deeper as nil.
  Runtime::of(lua).charge(lua, 1);
  Runtime::of(lua).require_memory(lua, out.size());
  const int type = lua_type(lua, index);
  if (type == LUA_TSTRING) {
    pack_length(out, lua_objlen(lua, index), tag_short_string, tag_string);
    out += to_view(lua, index);
  } else if (type == LUA_TNUMBER) {
    pack_number(out, lua_tonumber(lua, index));
  } else if (type == LUA_TBOOLEAN) {
    out += static_cast<char>(lua_toboolean(lua, index) != 0 ? tag_true : tag_false);
  } else if (type == LUA_TTABLE && depth < depth_max) {
    pack_table(lua, index, depth, out);
  } else {
    out += static_cast<char>(tag_nil);
  }
}

int msgpack_pack(lua_State* lua) {
  const int count = lua_gettop(lua);
  luaL_argcheck(lua, count > 0, 0, "MessagePack pack needs input.");
  std::string out;
  for (int i = 1; i <= count; ++i) pack_value(lua, i, 0, out);
  push(lua, out);
  return 1;
}

std::string_view take_packed(lua_State* lua, std::string_view& input, std::size_t size) {
  if (size > input.size()) raise(lua, "Missing bytes in input.");
  const auto bytes = input.substr(0, size);
  input.remove_prefix(size);
  return bytes;
}

void unpack_value(lua_State* lua, std::string_view& input, int depth);

void unpack_table(lua_State* lua, std::string_view& input, std::size_t count, bool is_map, int depth) {
  constexpr int depth_max = 1000;
  if (depth == depth_max) Runtime::of(lua).stop(lua, "unpacked data that is nested more than 1000 deep");
  lua_newtable(lua);
  for (std::size_t i = 1; i <= count; ++i) {
    if (is_map) {
      unpack_value(lua, input, depth + 1);
    } else {
      lua_pushnumber(lua, static_cast<double>(i));
    }
    unpack_value(lua, input, depth + 1);
    lua_settable(lua, -3);
  }
}

void unpack_value(lua_State* lua, std::string_view& input, int depth) {
  Runtime::of(lua).charge(lua, 1);
  luaL_checkstack(lua, 3, "too many return values at once; use unpack_one or unpack_limit instead.");
  const auto take = [&](std::size_t size) { return read_word(take_packed(lua, input, size)); };
  const auto tag = take(1);
  const auto size_from = [&](Tag first, std::size_t size) { return size << (tag - first); };
  if (tag < tag_short_map || tag >= tag_short_negative) {
    lua_pushnumber(lua, integer_value(tag, 1, true));
  } else if (tag < tag_short_string) {
    unpack_table(lua, input, tag % 16, tag < tag_short_array, depth);
  } else if (tag < tag_nil) {
    push(lua, take_packed(lua, input, tag - tag_short_string));
  } else if (tag == tag_nil) {
    lua_pushnil(lua);
  } else if (tag == tag_false || tag == tag_true) {
    lua_pushboolean(lua, static_cast<int>(tag - tag_false));
  } else if (tag == tag_float || tag == tag_double) {
    const auto size = size_from(tag_float, sizeof(float));
    lua_pushnumber(lua, float_value(take(size), size));
  } else if (tag >= tag_unsigned && tag < tag_signed + 4U) {
    const auto size = size_from(tag < tag_signed ? tag_unsigned : tag_signed, 1);
    // Redis reads an unsigned 64-bit integer as signed.
    lua_pushnumber(lua, integer_value(take(size), size, tag >= tag_signed || size == word_bytes));
  } else if (tag >= tag_array) {
    unpack_table(lua, input, take(size_from(tag < tag_map ? tag_array : tag_map, 2)), tag >= tag_map, depth);
  } else if (tag >= tag_string) {
    push(lua, take_packed(lua, input, take(size_from(tag_string, 1))));
  } else {
    raise(lua, "Bad data format in input.");
  }
}

// With neither a limit nor an offset, gives all the values. Otherwise the next offset comes first.
int unpack_values(lua_State* lua, lua_Integer limit, lua_Integer offset) {
  // Redis 6.2 keeps only the low 32 bits of each.
  if (!(std::in_range<int>(limit) && std::in_range<int>(offset)) &&
      Runtime::of(lua).behaves_like(lua, release::redis_6_2))
    return unpack_values(lua, static_cast<int>(limit), static_cast<int>(offset));
  const auto packed = check_view(lua, 1);
  if (limit < 0 || offset < 0) raise(lua, "Invalid request to unpack with a negative offset or limit.");
  if (static_cast<std::size_t>(offset) > packed.size()) raise(lua, "Start offset greater than input length.");
  const bool all = limit == 0 && offset == 0;
  auto input = packed.substr(static_cast<std::size_t>(offset));
  lua_settop(lua, 1);
  int count = 0;
  for (; !input.empty() && (all || count < limit); ++count) unpack_value(lua, input, 0);
  if (all) return count;
  lua_pushinteger(lua, input.empty() ? -1 : input.begin() - packed.begin());
  lua_replace(lua, 1);
  return count + 1;
}

int msgpack_unpack(lua_State* lua) { return unpack_values(lua, 0, 0); }
int msgpack_unpack_one(lua_State* lua) { return unpack_values(lua, 1, luaL_optinteger(lua, 2, 0)); }
int msgpack_unpack_limit(lua_State* lua) {
  return unpack_values(lua, luaL_checkinteger(lua, 2), luaL_optinteger(lua, 3, 0));
}

}  // namespace

void open_msgpack(lua_State* lua) {
  set_functions(lua, {{"pack", msgpack_pack},
                      {"unpack", msgpack_unpack},
                      {"unpack_one", msgpack_unpack_one},
                      {"unpack_limit", msgpack_unpack_limit}});
}

}  // namespace redlin::lua
