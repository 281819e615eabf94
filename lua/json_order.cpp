#include "lua/json_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace redlin {
namespace {

// An object or array whose closing bracket is still to come.
struct OpenJson {
  char closer = 0;
  std::vector<std::string> parts{1};  // What stands between its commas.
};

// Of the string that `text` starts with, quotes included. More than the text has if it does not close.
std::size_t quoted_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return end + 1;
}

std::string closed_text(OpenJson& open) {
  const bool is_object = open.closer == '}';
  if (is_object) std::ranges::sort(open.parts);
  return fmt::format("{}{}{}", is_object ? '{' : '[', fmt::join(open.parts, ","), open.closer);
}

}  // namespace

std::optional<std::string> with_members_sorted(std::string_view json) {
  constexpr std::size_t depth_max = 64;  // Each level copies the text once more.
  if (!json.starts_with('{') && !json.starts_with('[')) return std::nullopt;
  std::vector<OpenJson> open;
  for (std::size_t at = 0, length = 1; at < json.size() && open.size() <= depth_max; at += length) {
    const char letter = json[at];
    length = letter == '"' ? quoted_length(json.substr(at)) : 1;
    if (letter == '{' || letter == '[') {
      open.push_back({.closer = letter == '{' ? '}' : ']'});
    } else if (letter == ',') {
      open.back().parts.emplace_back();
    } else if (letter != open.back().closer) {
      open.back().parts.back() += json.substr(at, length);
    } else {
      std::string text = closed_text(open.back());
      open.pop_back();
      if (open.empty()) return at + 1 == json.size() ? std::optional(std::move(text)) : std::nullopt;
      open.back().parts.back() += text;
    }
  }
  return std::nullopt;
}

}  // namespace redlin
