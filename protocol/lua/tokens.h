// Lua source as a list of tokens, for the analysis of scripts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace redlin::lua {

struct Token {
  enum class Kind : std::uint8_t { name, keyword, number, string, symbol, end };
  Kind kind = Kind::end;
  std::string_view text;  // As written, so a string has its quotes.
  std::size_t after = 0;  // The position of the next token; for an opening bracket, the next after its match.
};

// Comments are left out, and an `end` token closes the list. Nothing if a string or a bracket is left open.
std::optional<std::vector<Token>> tokenize(std::string_view source);

}  // namespace redlin::lua
