// Reads EDN, the data notation of Clojure, and JSON, which differs from it in little but its colons.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace redlin::jepsen {

inline constexpr std::size_t nesting_max = 128;

// Tags and metadata are dropped, and a list is the same as a vector.
struct EdnValue {
  enum class Kind : std::uint8_t { nil, number, string, keyword, symbol, sequence, set, map };
  Kind kind = Kind::nil;
  std::string text;             // A keyword's has no colon.
  std::vector<EdnValue> items;  // A map's keys and values alternate.

  [[nodiscard]] bool is_nil() const { return kind == Kind::nil; }
  [[nodiscard]] bool is_pair() const { return kind == Kind::sequence && items.size() == 2; }
};

// As EDN, with sets and maps sorted: two values are equal when these are.
std::string canonical(const EdnValue& value);

enum class Syntax : std::uint8_t { edn, json };

// A cursor in a text, which must outlive it. Bad input throws InputError.
class EdnReader {
 public:
  EdnReader(std::string_view text, Syntax syntax, std::string_view file_name, std::size_t first_line = 1)
      : rest_(text), syntax_(syntax), file_name_(file_name), line_(first_line) {}

  // Skips to the next thing that counts, and gives its first byte, or -1 at the end.
  int peek();
  // Steps over the byte that peek() gave.
  void advance() { rest_.remove_prefix(1); }
  EdnValue read() { return read_at(0); }

  [[nodiscard]] std::size_t line() const { return line_; }
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  int peek_at(std::size_t depth);
  EdnValue read_at(std::size_t depth);
  EdnValue read_collection(EdnValue::Kind kind, char closer, std::size_t depth);
  EdnValue read_dispatch(std::size_t depth);
  EdnValue read_string(bool raw);
  EdnValue read_atom();
  void read_escape(std::string& text);
  std::uint32_t read_code_unit();
  std::string_view read_token();

  std::string_view rest_;
  Syntax syntax_;
  std::string_view file_name_;
  std::size_t line_;
};

}  // namespace redlin::jepsen
