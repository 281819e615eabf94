#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "redlin/timeline.h"

namespace redlin::checker {
namespace {

// The indices of the operations to keep, in their own order.
std::vector<std::uint32_t> nearest_operations(const std::vector<Timeline::Operation>& operations,
                                              std::size_t count) {
  auto focus = std::ranges::find(operations, Timeline::Role::culprit, &Timeline::Operation::role);
  if (focus == operations.end()) focus = std::ranges::min_element(operations, {}, &Timeline::Operation::call);
  const auto distance = [&](std::uint32_t index) {
    const Timeline::Operation& operation = operations[index];
    const long double incompleteness =
        static_cast<long double>(operation.call) - static_cast<long double>(focus->call);
    // What follows a violation explains less than what led to it.
    return std::pair(
        operation.role == Timeline::Role::context ? std::max(-incompleteness, 4 * incompleteness) : -1,
        index);
  };
  std::vector<std::uint32_t> kept(operations.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::ranges::nth_element(kept, kept.begin() + static_cast<std::ptrdiff_t>(count), {}, distance);
  kept.resize(count);
  std::ranges::sort(kept);
  return kept;
}

}  // namespace

void narrow(Timeline& timeline, std::size_t count) {
  if (timeline.operations.size() <= count) return;
  constexpr std::uint32_t dropped = std::numeric_limits<std::uint32_t>::max();
  std::vector<std::uint32_t> new_index(timeline.operations.size(), dropped);
  std::vector<Timeline::Operation> operations;
  std::int64_t from = std::numeric_limits<std::int64_t>::max();
  std::int64_t to = std::numeric_limits<std::int64_t>::min();
  for (const std::uint32_t index : nearest_operations(timeline.operations, count)) {
    new_index[index] = static_cast<std::uint32_t>(operations.size());
    const Timeline::Operation& kept = operations.emplace_back(std::move(timeline.operations[index]));
    from = std::min(from, kept.call);
    to = std::max(to, kept.end.value_or(kept.call));
  }
  timeline.omitted += timeline.operations.size() - count;
  timeline.operations = std::move(operations);

  for (std::uint32_t& index : timeline.order) index = new_index.at(index);
  std::erase(timeline.order, dropped);
  std::erase_if(timeline.annotations, [&](const Timeline::Annotation& annotation) {
    return annotation.to < from || annotation.from > to;
  });
}

}  // namespace redlin::checker
