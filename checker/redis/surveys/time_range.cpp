#include "checker/redis/surveys/time_range.h"

#include <limits>
#include <numeric>

namespace redlin {

void CellRanges::finish() {
  std::ranges::sort(nodes_, {}, [](const Node& node) { return node.range.from_ns; });
  note_latest(0, nodes_.size());
  for (const Node& node : nodes_) {
    if (node.range.to_ns != checker::never) ends_ns_.push_back(node.range.to_ns);
  }
  std::ranges::sort(ends_ns_);
}

std::int64_t CellRanges::note_latest(std::size_t first, std::size_t past) {
  if (first == past) return std::numeric_limits<std::int64_t>::min();
  const auto root = std::midpoint(first, past);
  return nodes_[root].latest_ns =
             std::max({nodes_[root].range.to_ns, note_latest(first, root), note_latest(root + 1, past)});
}

std::int64_t CellRanges::count_at(std::int64_t time_ns) const {
  const auto started =
      std::ranges::upper_bound(nodes_, time_ns, {}, [](const Node& node) { return node.range.from_ns; });
  return (started - nodes_.begin()) - (std::ranges::lower_bound(ends_ns_, time_ns) - ends_ns_.begin());
}

void CellRanges::find(TimeRange range, std::size_t first, std::size_t past,
                      std::vector<checker::Cell>& cells) const {
  if (first == past) return;
  const auto root = std::midpoint(first, past);
  const Node& node = nodes_[root];
  if (node.latest_ns < range.from_ns) return;
  find(range, first, root, cells);
  if (node.range.from_ns > range.to_ns) return;
  if (node.range.to_ns >= range.from_ns) cells.push_back(node.cell);
  find(range, root + 1, past, cells);
}

}  // namespace redlin
