// Whether each key exists at each time, as far as that is the same in every order of the history.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "checker/redis/surveys/time_range.h"
#include "model/store.h"

namespace redlin {

enum class Presence : std::uint8_t {
  absent,
  alive,
  expired,   // Only DBSIZE may still count it.
  in_doubt,  // There is always such a phase between two of the others.
};

// Lasts until the key's next phase. Before its first, a key is absent.
struct PresencePhase {
  std::int64_t from_ns = 0;
  Presence presence = Presence::absent;
};

// The phases of the keys that match one pattern.
struct MatchingKeys {
  CellRanges alive;
  CellRanges expired;
  CellRanges in_doubt;
};

// Once it is filled, several threads may use it at once.
class PresenceIndex {
 public:
  // Adds the key of the next cell.
  void add(model::Key key, std::span<const PresencePhase> phases);

  // `in_doubt` unless it is the same throughout.
  [[nodiscard]] Presence during(checker::Cell cell, TimeRange range) const;
  // The first call for a pattern takes time in proportion to the keys that start like it.
  [[nodiscard]] const MatchingKeys& matching(int database, std::string_view pattern) const;
  // The keys of a database that are alive or expired at this time, but for the given cells.
  [[nodiscard]] model::KeyCount count_without(std::span<const checker::Cell> cells, int database,
                                              std::int64_t time_ns) const;

 private:
  [[nodiscard]] std::span<const PresencePhase> phases_of(checker::Cell cell) const;
  [[nodiscard]] std::span<const checker::Cell> starting_with(int database, std::string_view prefix) const;

  std::vector<model::Key> keys_;
  std::vector<std::size_t> starts_{0};  // For each cell, an index into phases_.
  std::vector<PresencePhase> phases_;
  std::map<int, std::vector<checker::Cell>> by_database_;  // Of the keys that ever exist.

  mutable std::mutex mutex_;
  mutable std::map<int, std::vector<checker::Cell>> by_name_;
  mutable std::map<std::pair<int, std::string>, MatchingKeys> by_pattern_;
};

}  // namespace redlin
