#include "lua/value_scope.h"

#include <algorithm>

#include "lua/tokens.h"
#include "protocol/text.h"

namespace redlin {
namespace {

using lua::is_one_of;

ValueScope whole_value() { return {.is_whole = true}; }

ValueScope field_named(std::optional<std::string_view> name) {
  return name ? ValueScope{.fields = {std::string(*name)}} : whole_value();
}

bool has_only_blind_options(const KnownWords& set) {
  for (std::size_t at = 3; at < set.size(); ++at) {
    const std::string option = to_upper(set[at].value_or(""));
    if (is_one_of(option, {"EX", "PX", "EXAT", "PXAT"})) {
      ++at;
    } else if (!is_one_of(option, {"NX", "XX", "KEEPTTL"})) {
      return false;
    }
  }
  return true;
}

// With options or more members, ZADD may compare scores.
bool adds_one_member(const CommandSpec& spec, const KnownWords& words) {
  return spec.name == "ZADD" && words.size() == 4;
}

}  // namespace

bool ValueScope::meets(const ValueScope& other) const {
  if (empty() || other.empty()) return false;
  return is_whole || other.is_whole || std::ranges::find_first_of(fields, other.fields) != fields.end();
}

void ValueScope::add(const ValueScope& other) {
  constexpr std::size_t fields_max = 64;
  for (const std::string& field : other.fields) {
    if (!is_whole && std::ranges::find(fields, field) == fields.end()) fields.push_back(field);
  }
  if (other.is_whole || fields.size() > fields_max) *this = whole_value();
}

ValueScope values_seen_by(const CommandSpec& spec, const KnownWords& words) {
  if (is_one_of(spec.name, {"HGET", "HINCRBY", "HINCRBYFLOAT", "HSTRLEN", "HMGET"})) {
    ValueScope seen;
    const std::size_t end = spec.name == "HMGET" ? words.size() : std::min<std::size_t>(words.size(), 3);
    for (std::size_t at = 2; at < end; ++at) seen.add(field_named(words[at]));
    return seen;
  }
  const bool sees_none =
      (spec.name == "SET" && has_only_blind_options(words)) || adds_one_member(spec, words) ||
      is_one_of(spec.name, {"SETEX",  "PSETEX", "SETNX", "HSET",   "HMSET",   "HSETNX",  "HDEL", "HEXISTS",
                            "HLEN",   "LPUSH",  "RPUSH", "LLEN",   "LTRIM",   "ZCARD",   "ZREM", "DEL",
                            "UNLINK", "EXISTS", "TYPE",  "EXPIRE", "PEXPIRE", "PERSIST", "TTL",  "PTTL"});
  return sees_none ? ValueScope() : whole_value();
}

ValueScope place_of_word(const CommandSpec& spec, const KnownWords& words, std::size_t position) {
  if (is_one_of(spec.name, {"HSET", "HMSET", "HSETNX"}))
    return position >= 3 && position % 2 == 1 ? field_named(words[position - 1]) : ValueScope();
  const bool is_set = spec.name == "SETNX" || (spec.name == "SET" && has_only_blind_options(words));
  const bool is_stored = ((is_set || adds_one_member(spec, words)) && position == 2) ||
                         (is_one_of(spec.name, {"SETEX", "PSETEX"}) && position == 3) ||
                         (is_one_of(spec.name, {"LPUSH", "RPUSH"}) && position >= 2);
  return is_stored ? whole_value() : ValueScope();
}

}  // namespace redlin
