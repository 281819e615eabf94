#include "checker/redis/surveys/presence_index.h"

#include <algorithm>

#include "protocol/text.h"

namespace redlin {
namespace {

void add_phases(MatchingKeys& keys, checker::Cell cell, std::span<const PresencePhase> phases) {
  for (std::size_t i = 0; i < phases.size(); ++i) {
    const TimeRange range{phases[i].from_ns,
                          i + 1 < phases.size() ? phases[i + 1].from_ns - 1 : checker::never};
    if (phases[i].presence == Presence::alive) keys.alive.add(cell, range);
    if (phases[i].presence == Presence::expired) keys.expired.add(cell, range);
    if (phases[i].presence == Presence::in_doubt) keys.in_doubt.add(cell, range);
  }
}

}  // namespace

void PresenceIndex::add(model::Key key, std::span<const PresencePhase> phases) {
  if (!phases.empty()) by_database_[key.database].push_back(static_cast<checker::Cell>(keys_.size()));
  keys_.push_back(key);
  phases_.insert(phases_.end(), phases.begin(), phases.end());
  starts_.push_back(phases_.size());
}

std::span<const PresencePhase> PresenceIndex::phases_of(checker::Cell cell) const {
  if (cell >= keys_.size()) return {};
  return std::span(phases_).subspan(starts_[cell], starts_[cell + 1] - starts_[cell]);
}

Presence PresenceIndex::during(checker::Cell cell, TimeRange range) const {
  const auto phases = phases_of(cell);
  const auto next = std::ranges::upper_bound(phases, range.from_ns, {}, &PresencePhase::from_ns);
  if (next != phases.end() && next->from_ns <= range.to_ns) return Presence::in_doubt;
  return next == phases.begin() ? Presence::absent : (next - 1)->presence;
}

std::span<const checker::Cell> PresenceIndex::starting_with(int database, std::string_view prefix) const {
  const auto all = by_database_.find(database);
  if (all == by_database_.end()) return {};
  // Sorting the names costs as much as this many passes over them.
  constexpr std::size_t sorted_from = 8;
  if (prefix.empty() || by_pattern_.size() < sorted_from) return all->second;
  const auto [sorted, is_new] = by_name_.try_emplace(database, all->second);
  if (is_new) std::ranges::sort(sorted->second, {}, [&](checker::Cell cell) { return keys_[cell].name; });
  return std::ranges::equal_range(sorted->second, prefix, {}, [&](checker::Cell cell) {
    return keys_[cell].name.substr(0, prefix.size());
  });
}

const MatchingKeys& PresenceIndex::matching(int database, std::string_view pattern) const {
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = by_pattern_.try_emplace({database, std::string(pattern)});
  MatchingKeys& keys = place->second;
  if (!is_new) return keys;
  for (const auto cell : starting_with(database, pattern.substr(0, pattern.find_first_of("*?[\\")))) {
    if (pattern == "*" || glob_matches(pattern, keys_[cell].name)) add_phases(keys, cell, phases_of(cell));
  }
  for (auto* ranges : {&keys.alive, &keys.expired, &keys.in_doubt}) ranges->finish();
  return keys;
}

model::KeyCount PresenceIndex::count_without(std::span<const checker::Cell> cells, int database,
                                             std::int64_t time_ns) const {
  const MatchingKeys& keys = matching(database, "*");
  model::KeyCount count{keys.alive.count_at(time_ns), keys.expired.count_at(time_ns)};
  for (const auto cell : cells) {
    if (cell >= keys_.size() || keys_[cell].database != database) continue;
    const Presence presence = during(cell, {time_ns, time_ns});
    count.alive -= presence == Presence::alive ? 1 : 0;
    count.expired -= presence == Presence::expired ? 1 : 0;
  }
  return count;
}

}  // namespace redlin
