#include "checker/library/jepsen/edn.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "histories/format/files.h"
#include "protocol/text.h"

namespace redlin::jepsen {
namespace {

using ValueKind = EdnValue::Kind;

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool ends_token(char byte, Syntax syntax) {
  switch (byte) {
    case ',':
    case ';':
    case '"':
    case '(':
    case ')':
    case '[':
    case ']':
    case '{':
    case '}':
      return true;
    default:
      return static_cast<unsigned char>(byte) <= ' ' || (byte == ':' && syntax == Syntax::json);
  }
}

// Integers, decimals, ratios and hexadecimals, as Clojure prints them.
bool is_number(std::string_view digits) {
  if (digits.starts_with("0x")) return digits.find_first_not_of("0123456789abcdefABCDEF", 2) == digits.npos;
  if (digits.ends_with('N') || digits.ends_with('M')) digits.remove_suffix(1);
  return digits.find_first_not_of("0123456789.eE+-/") == digits.npos &&
         (is_digit(digits.back()) || digits.back() == '.');
}

// 1, +1, 1N and 1.0 are one number, since tools that convert histories do not keep them apart.
std::string_view plain_number(std::string_view number) {
  if (number.starts_with('+')) number.remove_prefix(1);
  if (number.ends_with('N') || number.ends_with('M')) number.remove_suffix(1);
  if (number.find('.') == number.npos || number.find_first_of("eE") != number.npos) return number;
  while (number.ends_with('0')) number.remove_suffix(1);
  if (number.ends_with('.')) number.remove_suffix(1);
  return number;
}

void append_utf8(std::string& text, std::uint32_t code) {
  const unsigned tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((tail == 0 ? 0 : 0xFF80U >> tail) | (code >> (6 * tail)));
  for (auto i = tail; i-- > 0;) text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

}  // namespace

std::string canonical(const EdnValue& value) {
  switch (value.kind) {
    case ValueKind::nil:
      return "nil";
    case ValueKind::string:
      return show_bytes(value.text, show_all);
    case ValueKind::keyword:
      return ':' + value.text;
    case ValueKind::number:
    case ValueKind::symbol:
      return value.text;
    default:
      break;
  }
  std::vector<std::string> members;
  for (std::size_t i = 0; i < value.items.size(); ++i) {
    members.push_back(canonical(value.items[i]));
    if (value.kind == ValueKind::map) members.back() += ' ' + canonical(value.items[++i]);
  }
  if (value.kind != ValueKind::sequence) std::sort(members.begin(), members.end());
  std::string text;
  for (const auto& member : members) text += (text.empty() ? "" : " ") + member;
  if (value.kind == ValueKind::sequence) return '[' + text + ']';
  return (value.kind == ValueKind::set ? "#{" : "{") + text + '}';
}

void EdnReader::fail(std::string_view cause) const { throw InputError(file_name_, line_, cause); }

int EdnReader::peek() { return peek_at(0); }

int EdnReader::peek_at(std::size_t depth) {
  if (depth > nesting_max) fail(fmt::format("values are nested more than {} deep", nesting_max));
  while (!rest_.empty()) {
    const char byte = rest_[0];
    if (byte == ' ' || byte == ',' || byte == '\t' || byte == '\f') {
      advance();
    } else if (byte == '\n' || byte == '\r') {
      line_ += rest_.starts_with("\r\n") ? 0 : 1;
      advance();
    } else if (byte == ';') {
      rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    } else if (rest_.starts_with("#_")) {
      rest_.remove_prefix(2);
      read_at(depth + 1);
    } else {
      return static_cast<unsigned char>(byte);
    }
  }
  return -1;
}

EdnValue EdnReader::read_at(std::size_t depth) {
  switch (peek_at(depth)) {
    case -1:
      fail("a value is missing at the end; is the file cut short?");
    case '(':
      return read_collection(ValueKind::sequence, ')', depth);
    case '[':
      return read_collection(ValueKind::sequence, ']', depth);
    case '{':
      return read_collection(ValueKind::map, '}', depth);
    case '"':
      return read_string(false);
    case '#':
      return read_dispatch(depth);
    case '^':
      advance();
      read_at(depth + 1);
      return read_at(depth + 1);
    default:
      return read_atom();
  }
}

EdnValue EdnReader::read_collection(ValueKind kind, char closer, std::size_t depth) {
  const auto first_line = line_;
  const char opener = rest_[0];
  advance();
  EdnValue collection{kind};
  collection.items.reserve(depth == 0 ? 12 : 2);
  for (int next = 0; (next = peek_at(depth)) != closer;) {
    if (next < 0) {
      throw InputError(file_name_, first_line,
                       fmt::format("this {} is never closed; is the file cut short?", opener));
    }
    collection.items.push_back(read_at(depth + 1));
    if (syntax_ == Syntax::json && kind == ValueKind::map && collection.items.size() % 2 == 1) {
      if (peek_at(depth) != ':')
        fail(rest_.empty() ? "the file is cut short" : "a colon must follow a field's name");
      advance();
    }
  }
  advance();
  if (kind == ValueKind::map && collection.items.size() % 2 == 1) fail("a map has a key without a value");
  return collection;
}

EdnValue EdnReader::read_dispatch(std::size_t depth) {
  advance();
  if (rest_.starts_with('{')) return read_collection(ValueKind::set, '}', depth);
  if (rest_.starts_with('"')) return read_string(true);
  const auto tag = read_token();
  // ##Inf and #'name stand alone.
  if (tag[0] == '#' || tag[0] == '\'') return {ValueKind::symbol, '#' + std::string(tag)};
  return read_at(depth + 1);
}

EdnValue EdnReader::read_string(bool raw) {
  const auto first_line = line_;
  advance();
  EdnValue string{ValueKind::string};
  for (;;) {
    const auto plain =
        std::find_if(rest_.begin(), rest_.end(), [](char c) { return c == '"' || c == '\\' || c == '\n'; });
    string.text.append(rest_.begin(), plain);
    rest_ = {plain, rest_.end()};
    if (rest_.empty() || rest_ == "\\") {
      throw InputError(file_name_, first_line, "this string is never closed; is the file cut short?");
    }
    const char byte = rest_[0];
    advance();
    if (byte == '"') return string;
    if (byte == '\n') {
      ++line_;
      if (string.text.ends_with('\r')) string.text.pop_back();
      string.text += byte;
    } else if (raw) {
      string.text += {byte, rest_[0]};
      advance();
    } else {
      read_escape(string.text);
    }
  }
}

void EdnReader::read_escape(std::string& text) {
  constexpr std::string_view names = "\"\\/bfnrt";
  constexpr std::string_view bytes = "\"\\/\b\f\n\r\t";
  if (const auto at = names.find(rest_[0]); at != names.npos) {
    text += bytes[at];
    return advance();
  }
  auto code = read_code_unit();
  if (code >= 0xD800 && code < 0xDC00 && rest_.starts_with("\\u")) {
    advance();
    const auto low = read_code_unit();
    if (low < 0xDC00 || low >= 0xE000) fail("a string holds half of a surrogate pair");
    code = 0x10000 + ((code - 0xD800) << 10U) + (low - 0xDC00);
  }
  append_utf8(text, code);
}

std::uint32_t EdnReader::read_code_unit() {
  std::uint32_t code = 0;
  if (rest_[0] != 'u' || rest_.size() < 5 ||
      std::from_chars(&rest_[1], rest_.data() + 5, code, 16).ptr != rest_.data() + 5) {
    fail(fmt::format("a string holds an unknown escape: \\{}",
                     printable(rest_.substr(0, rest_[0] == 'u' ? 5 : 1))));
  }
  rest_.remove_prefix(5);
  return code;
}

std::string_view EdnReader::read_token() {
  // A character literal, such as \] or \newline, starts with any byte.
  std::size_t size = rest_.starts_with('\\') ? std::min<std::size_t>(2, rest_.size()) : 0;
  while (size < rest_.size() && !ends_token(rest_[size], syntax_)) ++size;
  if (size == 0)
    fail(rest_.empty() ? "the file is cut short" : "unexpected " + show_bytes(rest_.substr(0, 1)));
  const auto token = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return token;
}

EdnValue EdnReader::read_atom() {
  const auto token = read_token();
  if (token == "nil" || token == "null") return {};
  if (token[0] == ':') return {ValueKind::keyword, std::string(token.substr(1))};
  const auto digits = token.substr(token.size() > 1 && (token[0] == '-' || token[0] == '+') ? 1 : 0);
  if (is_digit(digits[0])) {
    if (!is_number(digits)) fail(show_bytes(token, 40) + " is not a number");
    return {ValueKind::number, std::string(plain_number(token))};
  }
  if (syntax_ == Syntax::json && token != "true" && token != "false")
    fail(show_bytes(token, 40) + " is not JSON");
  // Left as a symbol, a shouted nil would be a value that nobody wrote.
  if (token.size() == 3 && to_lower(token) == "nil") return {};
  return {ValueKind::symbol, std::string(token)};
}

}  // namespace redlin::jepsen
