#include "lua/tokens.h"

#include <array>
#include <cctype>

namespace redlin::lua {
namespace {

constexpr auto unclosed = std::string_view::npos;

constexpr auto keywords = std::to_array<std::string_view>(
    {"and",   "break", "do",  "else", "elseif", "end",    "false", "for",  "function", "if",   "in",
     "local", "nil",   "not", "or",   "repeat", "return", "then",  "true", "until",    "while"});

bool is_name_letter(char letter) {
  return letter == '_' || std::isalnum(static_cast<unsigned char>(letter)) != 0;
}
bool is_digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

// The length of the [==[ long string ]==] that `text` begins with: 0 if there is none.
std::size_t long_string_size(std::string_view text) {
  const auto second = text.find_first_not_of('=', 1);
  if (!text.starts_with('[') || second == unclosed || text[second] != '[') return 0;
  const auto end = text.find(']' + std::string(second - 1, '=') + ']', second + 1);
  return end == unclosed ? unclosed : end + second + 1;
}

std::size_t quoted_string_size(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == text[0]) return at + 1;
  }
  return unclosed;
}

std::size_t name_end(std::string_view text, std::size_t at) {
  while (at < text.size() && is_name_letter(text[at])) ++at;
  return at;
}

std::size_t number_size(std::string_view text) {
  auto at = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto exponent = text.substr(at, 2);
  if (exponent == "e-" || exponent == "e+" || exponent == "E-" || exponent == "E+") at += 2;
  return name_end(text, at);
}

// The kind and the length of the first token.
std::pair<Token::Kind, std::size_t> first_token(std::string_view text) {
  using Kind = Token::Kind;
  if (is_digit_at(text, text[0] == '.' ? 1 : 0)) return {Kind::number, number_size(text)};
  if (const auto size = name_end(text, 0); size > 0) {
    return {std::ranges::binary_search(keywords, text.substr(0, size)) ? Kind::keyword : Kind::name, size};
  }
  if (text[0] == '"' || text[0] == '\'') return {Kind::string, quoted_string_size(text)};
  if (const auto size = long_string_size(text); size > 0) return {Kind::string, size};
  for (const std::string_view symbol : {"...", "..", "==", "~=", "<=", ">="}) {
    if (text.starts_with(symbol)) return {Kind::symbol, symbol.size()};
  }
  return {Kind::symbol, 1};
}

// The length of the comment that `text` begins with: 0 if there is none.
std::size_t comment_size(std::string_view text) {
  if (!text.starts_with("--")) return 0;
  const auto size = long_string_size(text.substr(2));
  if (size == unclosed) return unclosed;
  return size > 0 ? size + 2 : std::min(text.find_first_of("\r\n"), text.size());
}

}  // namespace

std::optional<std::string> without_nested_brackets(std::string_view source) {
  if (source.find("[[") == source.rfind("[[")) return std::nullopt;
  std::string result;
  for (auto rest = source; !rest.empty();) {
    const bool is_comment = rest.starts_with("--");
    const auto piece = rest.substr(0, is_comment ? comment_size(rest) : first_token(rest).second);
    rest.remove_prefix(piece.size());
    const auto text = piece.substr(is_comment ? 2 : 0);
    if (text.starts_with("[[") && text.ends_with("]]") && text.find("[[", 2) != std::string_view::npos) {
      const std::string level(static_cast<std::size_t>(std::ranges::count(text, '=')) + 1, '=');
      result.append(is_comment ? "--[" : "[").append(level).append(text.substr(1, text.size() - 2));
      result.append(level).append("]");
    } else {
      result += piece;
    }
  }
  return result.size() == source.size() ? std::nullopt : std::optional(std::move(result));
}

std::optional<std::vector<Token>> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  std::vector<std::size_t> open_brackets;
  while (true) {
    source.remove_prefix(std::min(source.find_first_not_of(" \t\r\n\f\v"), source.size()));
    if (source.empty()) break;
    if (const auto size = comment_size(source); size > 0) {
      if (size == unclosed) return std::nullopt;
      source.remove_prefix(size);
      continue;
    }
    const auto [kind, size] = first_token(source);
    if (size == unclosed) return std::nullopt;
    const auto text = source.substr(0, size);
    source.remove_prefix(size);
    tokens.push_back({kind, text, tokens.size() + 1});
    if (text == "(" || text == "[" || text == "{") open_brackets.push_back(tokens.size() - 1);
    if (text == ")" || text == "]" || text == "}") {
      if (open_brackets.empty()) return std::nullopt;
      tokens[open_brackets.back()].after = tokens.size();
      open_brackets.pop_back();
    }
  }
  if (!open_brackets.empty()) return std::nullopt;
  tokens.push_back({.after = tokens.size()});
  return tokens;
}

}  // namespace redlin::lua
