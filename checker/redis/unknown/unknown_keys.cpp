#include "checker/redis/unknown/unknown_keys.h"

#include <algorithm>
#include <limits>

#include "protocol/text.h"

namespace redlin {
namespace {

// Past this many overlapping commands a look-up gives the safe answer, so that none takes long.
constexpr std::size_t times_examined_max = 1000;
constexpr std::size_t prefixes_max = 64;

std::uint64_t ns_between(std::int64_t earlier, std::int64_t later) {
  return later > earlier ? static_cast<std::uint64_t>(later) - static_cast<std::uint64_t>(earlier) : 0;
}

const EffectTime* later_of(const EffectTime* left, const EffectTime* right) {
  if (left == nullptr || right == nullptr) return left != nullptr ? left : right;
  return std::pair(left->call_ns, left->index) < std::pair(right->call_ns, right->index) ? right : left;
}

}  // namespace

std::string_view literal_prefix(std::string_view pattern) {
  return pattern.substr(0, pattern.find_first_of("*?[\\"));
}

void UnknownKeys::Times::add(const EffectTime& time) {
  by_call_.try_emplace({time.call_ns, time.index}, time);
  longest_ns_ = std::max(longest_ns_, ns_between(time.call_ns, time.return_ns));
}

const EffectTime* UnknownKeys::Times::last_before(const EffectTime& time) const {
  auto place = by_call_.lower_bound({time.call_ns, time.index});
  for (std::size_t count = 0; place != by_call_.begin() && count < times_examined_max; ++count) {
    if ((--place)->second.precedes(time)) return &place->second;
  }
  return nullptr;
}

bool UnknownKeys::Times::may_fall_between(const EffectTime* start, const EffectTime& end) const {
  auto place = by_call_.upper_bound({end.return_ns, std::numeric_limits<OperationIndex>::max()});
  for (std::size_t count = 0; place != by_call_.begin(); ++count) {
    const EffectTime& time = (--place)->second;
    // It returned before `start` was called, and so did all that were called earlier.
    if (start != nullptr && ns_between(time.call_ns, start->call_ns) > longest_ns_) return false;
    const bool is_outside = end.precedes(time) || (start != nullptr && time.precedes(*start));
    if (!is_outside || count == times_examined_max) return true;
  }
  return false;
}

void UnknownKeys::add_unfollowed_write(model::Key key, const EffectTime& time) {
  unfollowed_[Name(key.name, key.database)].add(time);
}

void UnknownKeys::add_unfollowed_writes(std::string prefix, const EffectTime& time) {
  if (unfollowed_by_prefix_.size() >= prefixes_max && !unfollowed_by_prefix_.contains(prefix)) prefix.clear();
  unfollowed_by_prefix_[std::move(prefix)].add(time);
}

void UnknownKeys::add_overwrite(model::Key key, const EffectTime& time) {
  overwrites_[Name(key.name, key.database)].add(time);
}

void UnknownKeys::add_flush(int database, const EffectTime& time) { flushes_[database].add(time); }

const EffectTime* UnknownKeys::last_flush(int database, const EffectTime& time) const {
  const auto last_of = [&](int flushed) {
    const auto found = flushes_.find(flushed);
    return found != flushes_.end() ? found->second.last_before(time) : nullptr;
  };
  return later_of(last_of(database), last_of(Survey::every_database));
}

bool UnknownKeys::starts_known(std::string_view name) const {
  return known_patterns_.empty() || std::ranges::any_of(known_patterns_, [&](std::string_view pattern) {
           return pattern == "*" || glob_matches(pattern, name);
         });
}

bool UnknownKeys::all_start_known(std::string_view prefix) const {
  return known_patterns_.empty() || std::ranges::any_of(known_patterns_, [&](std::string_view pattern) {
           const std::string_view literal = literal_prefix(pattern);
           return pattern.substr(literal.size()) == "*" && prefix.starts_with(literal);
         });
}

bool UnknownKeys::is_unknown(model::Key key, const EffectPeriod& period) const {
  const Name name(key.name, key.database);
  const bool holds_data = key.database >= 0;
  const EffectTime* known_at = holds_data ? last_flush(key.database, period.first) : nullptr;
  if (const auto found = overwrites_.find(name); found != overwrites_.end())
    known_at = later_of(known_at, found->second.last_before(period.first));
  if (const auto found = unfollowed_.find(name);
      found != unfollowed_.end() && found->second.may_fall_between(known_at, period.last))
    return true;
  if (!holds_data) return false;
  return (known_at == nullptr && !starts_known(key.name)) ||
         std::ranges::any_of(unfollowed_by_prefix_, [&](const auto& each) {
           return key.name.starts_with(each.first) && each.second.may_fall_between(known_at, period.last);
         });
}

bool UnknownKeys::has_unknown(const KeyRange& range, const EffectPeriod& period) const {
  const EffectTime* known_at = last_flush(range.database, period.first);
  if (known_at == nullptr && !all_start_known(range.prefix)) return true;
  for (const auto& [prefix, times] : unfollowed_by_prefix_) {
    const bool meets_range = prefix.starts_with(range.prefix) || range.prefix.starts_with(prefix);
    if (meets_range && times.may_fall_between(known_at, period.last)) return true;
  }
  for (auto each = unfollowed_.lower_bound({range.prefix, 0});
       each != unfollowed_.end() && each->first.first.starts_with(range.prefix); ++each) {
    const auto& [name, database] = each->first;
    const bool is_in_range =
        database >= 0 && (range.database == Survey::every_database || range.database == database);
    if (is_in_range && is_unknown({database, name}, period)) return true;
  }
  return false;
}

}  // namespace redlin
