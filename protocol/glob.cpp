// The patterns of KEYS and SCAN.
#include <algorithm>

#include "protocol/text.h"

namespace redlin {
namespace {

// Whether `letter` is in the class that follows a '['. Moves `at` past the class, which may lack its ']'.
bool glob_class_holds(std::string_view pattern, std::size_t& at, char letter) {
  const bool negated = at < pattern.size() && pattern[at] == '^';
  if (negated) ++at;
  bool found = false;
  for (; at < pattern.size() && pattern[at] != ']'; ++at) {
    if (pattern[at] == '\\' && at + 1 < pattern.size()) {
      found |= pattern[++at] == letter;
    } else if (at + 2 < pattern.size() && pattern[at + 1] == '-') {
      const auto [low, high] = std::minmax(pattern[at], pattern[at + 2]);
      found |= letter >= low && letter <= high;
      at += 2;
    } else {
      found |= pattern[at] == letter;
    }
  }
  if (at < pattern.size()) ++at;
  return found != negated;
}

// Matches the item at `at`, which is not a star, and moves past it.
bool glob_item_matches(std::string_view pattern, std::size_t& at, char letter) {
  const char item = pattern[at++];
  if (item == '[') return glob_class_holds(pattern, at, letter);
  if (item == '\\' && at < pattern.size()) return pattern[at++] == letter;
  return item == '?' || item == letter;
}

}  // namespace

bool glob_matches(std::string_view pattern, std::string_view text) {
  // Every other item takes exactly one byte, so only the latest star ever needs to take more.
  auto after_star = std::string_view::npos;
  std::size_t star_end = 0;
  std::size_t at = 0;
  for (std::size_t next = 0; next < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      after_star = ++at;
      star_end = next;
    } else if (at < pattern.size() && glob_item_matches(pattern, at, text[next])) {
      ++next;
    } else if (after_star != std::string_view::npos) {
      at = after_star;
      next = ++star_end;
    } else {
      return false;
    }
  }
  // Redis skips a lone "*" without matching; no longer pattern matches the empty string, not even "**".
  if (text.empty()) return pattern.empty() || pattern == "*";
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

}  // namespace redlin
