#include "protocol/dialect.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "protocol/command.h"

namespace redlin {
namespace {

constexpr std::array known_dialects{
    Dialect{"redis-6.2", release::redis_6_2},
    Dialect{"redis-7.0", release::redis_7_0},
    Dialect{"redis-7.2", release::redis_7_2},
    Dialect{"redis-7.4", release::redis_7_4},
    Dialect{"redis-8.0", release::redis_7_4 | release::redis_8_8},
    Dialect{"redis-8", release::redis_8_8},
    Dialect{"valkey-8", release::redis_7_2 | release::valkey_9_1},
    Dialect{"valkey", release::valkey_9_1},
    Dialect{"any", release::all},
};

using ReleaseNumber = std::pair<int, int>;

ReleaseNumber major_and_minor(std::string_view text) {
  ReleaseNumber version;
  const char* end = text.data() + text.size();
  const char* dot = std::from_chars(text.data(), end, version.first).ptr;
  if (dot != end && *dot == '.') std::from_chars(dot + 1, end, version.second);
  return version;
}

std::string_view dialect_name(std::string_view product, ReleaseNumber version) {
  if (is_word(product, "REDIS")) {
    if (version == ReleaseNumber{6, 2}) return "redis-6.2";
    if (version == ReleaseNumber{7, 0}) return "redis-7.0";
    if (version == ReleaseNumber{7, 2}) return "redis-7.2";
    if (version == ReleaseNumber{7, 4}) return "redis-7.4";
    if (version.first == 8) return version.second < 8 ? "redis-8.0" : "redis-8";
  }
  if (is_word(product, "VALKEY") && version >= ReleaseNumber{7, 2} && version.first <= 9) {
    return version < ReleaseNumber{9, 1} ? "valkey-8" : "valkey";
  }
  return "any";
}

}  // namespace

std::span<const Dialect> dialects() { return known_dialects; }

const Dialect* find_dialect(std::string_view name) {
  const auto* found = std::ranges::find(known_dialects, name, &Dialect::name);
  return found == known_dialects.end() ? nullptr : found;
}

const Dialect& dialect_of(std::string_view server) {
  const auto space = server.find(' ');
  if (space == std::string_view::npos) return *find_dialect("any");
  return *find_dialect(dialect_name(server.substr(0, space), major_and_minor(server.substr(space + 1))));
}

}  // namespace redlin
