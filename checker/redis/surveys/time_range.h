// Ranges of the history's time, and two ways to find those that overlap another.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "redlin/problem.h"

namespace redlin {

// It includes both ends.
struct TimeRange {
  static constexpr std::int64_t always = -checker::never;

  std::int64_t from_ns = always;
  std::int64_t to_ns = checker::never;

  static TimeRange of(const checker::Span& span) { return {span.call, span.end}; }
  [[nodiscard]] bool overlaps(TimeRange other) const {
    return from_ns <= other.to_ns && other.from_ns <= to_ns;
  }
  [[nodiscard]] TimeRange joined(TimeRange other) const {
    return {std::min(from_ns, other.from_ns), std::max(to_ns, other.to_ns)};
  }
};

// Ranges in the order of their starts. Each end is raised to the latest so far, so that both ascend.
class AscendingRanges {
 public:
  void add(TimeRange range) {
    ranges_.push_back(
        {range.from_ns, std::max(range.to_ns, ranges_.empty() ? range.to_ns : ranges_.back().to_ns)});
  }
  // The index of the first that does not end before this time.
  [[nodiscard]] std::size_t first_open_at(std::int64_t time_ns) const {
    return std::ranges::lower_bound(ranges_, time_ns, {}, &TimeRange::to_ns) - ranges_.begin();
  }
  // The range, joined with all that overlap it.
  [[nodiscard]] TimeRange widened(TimeRange range) const {
    const auto first = ranges_.begin() + static_cast<std::ptrdiff_t>(first_open_at(range.from_ns));
    const auto past = std::ranges::upper_bound(ranges_, range.to_ns, {}, &TimeRange::from_ns);
    return first < past ? range.joined(*first).joined(*(past - 1)) : range;
  }

 private:
  std::vector<TimeRange> ranges_;
};

// Ranges that each belong to a cell, as an interval tree. A query takes O(log n) for each cell that it gives.
class CellRanges {
 public:
  void add(checker::Cell cell, TimeRange range) { nodes_.push_back({range, range.to_ns, cell}); }
  // Call it once, between the last add() and the first query.
  void finish();

  [[nodiscard]] std::int64_t count_at(std::int64_t time_ns) const;
  // Appends the cell of each range that overlaps this one.
  void find(TimeRange range, std::vector<checker::Cell>& cells) const {
    find(range, 0, nodes_.size(), cells);
  }

 private:
  // The root of a run of nodes is the one in the middle.
  struct Node {
    TimeRange range;
    std::int64_t latest_ns = 0;  // The latest end in its subtree.
    checker::Cell cell = 0;
  };
  std::int64_t note_latest(std::size_t first, std::size_t past);
  void find(TimeRange range, std::size_t first, std::size_t past, std::vector<checker::Cell>& cells) const;

  std::vector<Node> nodes_;  // By start.
  std::vector<std::int64_t> ends_ns_;
};

}  // namespace redlin
