// Lua source as a list of tokens, for the analysis of scripts.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/dialect.h"

namespace redlin::lua {

struct Token {
  enum class Kind : std::uint8_t { name, keyword, number, string, symbol, end };
  Kind kind = Kind::end;
  std::string_view text;  // As written, so a string has its quotes.
  std::size_t after = 0;  // The position of the next token; for an opening bracket, the next after its match.
};

// Comments are left out, and an `end` token closes the list. Nothing if a string or a bracket is left open.
std::optional<std::vector<Token>> tokenize(std::string_view source);

// Lua 5.1 refuses "[[" inside a [[long string]] or comment. These releases take it, as do the security
// updates of the others, such as 7.0.15 in Debian 12 and 7.4.7.
inline constexpr Releases allow_nested_brackets = release::redis_8_8 | release::valkey_9_1;
// The same program with [=[ and ]=] around each such text. Nothing if there is none.
std::optional<std::string> without_nested_brackets(std::string_view source);

// Reads the result of tokenize(). A position out of range gives the `end` token.
class TokenReader {
 public:
  explicit TokenReader(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  [[nodiscard]] std::size_t token_count() const { return tokens_.size(); }
  [[nodiscard]] const Token& token(std::size_t at) const { return tokens_[std::min(at, tokens_.size() - 1)]; }
  [[nodiscard]] std::string_view text(std::size_t at) const { return token(at).text; }

 private:
  std::vector<Token> tokens_;
};

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

}  // namespace redlin::lua
