// The struct library, which Debian does not package.
#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <optional>
#include <string>

#include "lua/libraries.h"
#include "lua/runtime.h"
#include "lua/words.h"

namespace redlin::lua {
namespace {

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

  // struct.size passes over the letters and digits that the other two refuse.
  explicit StructFormat(lua_State* lua, bool is_lenient = false)
      : lua_(lua), format_(luaL_checkstring(lua, 1)), is_lenient_(is_lenient) {}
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
    if (found == std::string_view::npos && is_lenient_ &&
        std::isalnum(static_cast<unsigned char>(letter)) != 0)
      return 0;
    luaL_argcheck(lua_, found != std::string_view::npos, 1,
                  lua_pushfstring(lua_, "invalid format option '%c'", letter));
    return sizes.at(found);
  }

  lua_State* lua_;
  std::string_view format_;
  bool is_lenient_;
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
  StructFormat format(lua, /*is_lenient=*/true);
  std::size_t size = 0;
  while (const auto field = format.next(size)) {
    luaL_argcheck(lua, !field->is_text() || field->size > 0, 1, "option has no fixed size");
    size += field->padding + field->size;
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(size));
  return 1;
}

}  // namespace

void open_struct(lua_State* lua) {
  set_functions(lua, {{"pack", struct_pack}, {"unpack", struct_unpack}, {"size", struct_size}});
}

}  // namespace redlin::lua
