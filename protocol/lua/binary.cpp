// The cmsgpack and struct libraries, which Debian does not package.
#include <algorithm>
#include <bit>
#include <cmath>
#include <string>

#include "protocol/lua/libraries.h"
#include "protocol/lua/runtime.h"

namespace redlin::lua {
namespace {

constexpr std::size_t word_bytes = 8;

void append_word(std::string& out, std::uint64_t value, std::size_t size, bool big_endian = true) {
  for (std::size_t i = 0; i < size; ++i) {
    const auto place = big_endian ? size - 1 - i : i;
    out += static_cast<char>(place < word_bytes ? value >> (8 * place) : 0);
  }
}

std::uint64_t read_word(std::string_view bytes, bool big_endian = true) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = (value << 8U) | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

double integer_value(std::uint64_t word, std::size_t size, bool is_signed) {
  if (!is_signed || size == 0) return static_cast<double>(word);
  const auto unused_bits = 8 * (word_bytes - std::min(size, word_bytes));
  return static_cast<double>(static_cast<std::int64_t>(word << unused_bits) >> unused_bits);
}

double float_value(std::uint64_t word, std::size_t size) {
  return size == sizeof(float) ? std::bit_cast<float>(static_cast<std::uint32_t>(word))
                               : std::bit_cast<double>(word);
}

std::uint64_t float_word(double value, std::size_t size) {
  if (size == sizeof(float)) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<std::uint64_t>(value);
}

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
int unpack_values(lua_State* lua, int limit, int offset) {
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

// Reads a format of the struct library, field by field.
class StructFormat {
 public:
  struct Field {
    char letter = 0;
    std::size_t size = 0;  // Zero for "s" and "c0".
    std::size_t padding = 0;
    [[nodiscard]] bool is_text() const { return letter == 'c' || letter == 's'; }
    [[nodiscard]] bool is_float() const { return letter == 'f' || letter == 'd'; }
  };

  explicit StructFormat(lua_State* lua) : lua_(lua), format_(luaL_checkstring(lua, 1)) {}
  [[nodiscard]] bool big_endian() const { return big_endian_; }

  // The next field, if it is to begin at `offset` or after.
  std::optional<Field> next(std::size_t offset) {
    while (!format_.empty()) {
      Runtime::of(lua_).charge(lua_, 1);
      const char letter = format_[0];
      format_.remove_prefix(1);
      if (letter == '<' || letter == '>') {
        big_endian_ = letter == '>';
      } else if (letter == '!') {
        alignment_ = take_number(word_bytes);
        if (!std::has_single_bit(alignment_)) raise(lua_, "alignment is not a power of 2");
      } else if (letter != ' ') {
        const auto size = take_size(letter);
        const auto unit = letter == 'c' || size == 0 ? 1 : std::min(size, alignment_);
        return Field{letter, size, (unit - (offset & (unit - 1))) & (unit - 1)};
      }
    }
    return std::nullopt;
  }

 private:
  std::size_t take_number(std::size_t otherwise) {
    const auto digits = format_.substr(0, format_.find_first_not_of("0123456789"));
    format_.remove_prefix(digits.size());
    std::size_t number = 0;
    for (const char digit : digits) {
      number = (number * 10) + static_cast<std::size_t>(digit - '0');
      if (number > INT32_MAX) raise(lua_, "integral size overflow");
    }
    return digits.empty() ? otherwise : number;
  }

  std::size_t take_size(char letter) {
    constexpr std::size_t integer_bytes_max = 32;
    if (letter == 'c') return take_number(1);
    if (letter == 'i' || letter == 'I') {
      const auto size = take_number(4);
      if (size > integer_bytes_max) raise(lua_, "integral size is larger than limit of 32");
      return size;
    }
    constexpr std::string_view letters = "sxbBhHfdlLT";
    constexpr std::array<std::size_t, letters.size()> sizes{0, 1, 1, 1, 2, 2, 4, 8, 8, 8, 8};
    const auto found = letters.find(letter);
    luaL_argcheck(lua_, found != std::string_view::npos, 1,
                  lua_pushfstring(lua_, "invalid format option '%c'", letter));
    return sizes.at(found);
  }

  lua_State* lua_;
  std::string_view format_;
  std::size_t alignment_ = 1;
  bool big_endian_ = false;
};

// As x86-64 converts it, out of range too.
std::uint64_t integer_word(double number) {
  if (number >= 0x1p64) return 0;
  if (number >= 0) return static_cast<std::uint64_t>(number);
  return static_cast<std::uint64_t>(number >= -0x1p63 ? static_cast<std::int64_t>(number) : INT64_MIN);
}

int struct_pack(lua_State* lua) {
  StructFormat format(lua);
  std::string out;
  int argument = 1;
  while (const auto field = format.next(out.size())) {
    Runtime::of(lua).require_memory(lua, out.size());
    out.append(field->padding, '\0');
    if (field->letter == 'x') {
      out += '\0';
    } else if (field->is_text()) {
      const auto text = check_view(lua, ++argument);
      luaL_argcheck(lua, text.size() >= field->size, argument + 1, "string too short");
      out += field->size == 0 ? text : text.substr(0, field->size);
      if (field->letter == 's') out += '\0';
    } else {
      const double number = luaL_checknumber(lua, ++argument);
      const auto word = field->is_float() ? float_word(number, field->size) : integer_word(number);
      append_word(out, word, field->size, format.big_endian());
    }
  }
  push(lua, out);
  return 1;
}

// The size of "c0" is the number that was unpacked before it, which it replaces.
std::size_t take_unpacked_size(lua_State* lua) {
  if (lua_gettop(lua) == 2 || lua_isnumber(lua, -1) == 0) raise(lua, "format 'c0' needs a previous size");
  const auto size = integer_word(lua_tonumber(lua, -1));
  lua_pop(lua, 1);
  return size;
}

int struct_unpack(lua_State* lua) {
  StructFormat format(lua);
  const auto data = check_view(lua, 2);
  auto offset = static_cast<std::size_t>(luaL_optinteger(lua, 3, 1));
  luaL_argcheck(lua, offset-- > 0, 3, "offset must be 1 or greater");
  lua_settop(lua, 2);
  while (const auto field = format.next(offset)) {
    offset += field->padding;
    auto size = field->letter == 'c' && field->size == 0 ? take_unpacked_size(lua) : field->size;
    luaL_argcheck(lua, offset <= data.size() && size <= data.size() - offset, 2, "data string too short");
    luaL_checkstack(lua, 2, "too many results");
    if (field->letter == 's') size = data.substr(offset).find('\0');
    if (size == std::string_view::npos) raise(lua, "unfinished string in data");
    const auto bytes = data.substr(offset, size);
    offset += size + (field->letter == 's' ? 1 : 0);
    if (field->is_text()) {
      push(lua, bytes);
    } else if (field->letter != 'x') {
      const auto word = read_word(bytes, format.big_endian());
      lua_pushnumber(
          lua, field->is_float() ? float_value(word, size) : integer_value(word, size, field->letter >= 'a'));
    }
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(offset + 1));
  return lua_gettop(lua) - 2;
}

int struct_size(lua_State* lua) {
  StructFormat format(lua);
  std::size_t size = 0;
  while (const auto field = format.next(size)) {
    luaL_argcheck(lua, !field->is_text() || field->size > 0, 1, "option has no fixed size");
    size += field->padding + field->size;
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(size));
  return 1;
}

int msgpack_unpack(lua_State* lua) { return unpack_values(lua, 0, 0); }
int msgpack_unpack_one(lua_State* lua) { return unpack_values(lua, 1, luaL_optint(lua, 2, 0)); }
int msgpack_unpack_limit(lua_State* lua) {
  return unpack_values(lua, luaL_checkint(lua, 2), luaL_optint(lua, 3, 0));
}

}  // namespace

void open_msgpack(lua_State* lua) {
  set_functions(lua, {{"pack", msgpack_pack},
                      {"unpack", msgpack_unpack},
                      {"unpack_one", msgpack_unpack_one},
                      {"unpack_limit", msgpack_unpack_limit}});
}

void open_struct(lua_State* lua) {
  set_functions(lua, {{"pack", struct_pack}, {"unpack", struct_unpack}, {"size", struct_size}});
}

}  // namespace redlin::lua
