#include "checker/core/schedule.h"

#include <algorithm>
#include <numeric>

namespace redlin::checker {
namespace {

// A stable sort. A recorded history is nearly in time order, where insertion sort takes linear time.
template <class Time>
void sort_by_time(std::vector<OperationId>& operations, Time time) {
  constexpr std::size_t moves_each_max = 24;
  std::size_t moves = 0;
  for (std::size_t sorted = 1; sorted < operations.size(); ++sorted) {
    const auto operation = operations[sorted];
    auto hole = sorted;
    for (; hole > 0 && time(operations[hole - 1]) > time(operation); --hole) {
      operations[hole] = operations[hole - 1];
    }
    operations[hole] = operation;
    moves += sorted - hole;
    if (moves > moves_each_max * operations.size()) {
      std::ranges::stable_sort(operations, {}, time);
      return;
    }
  }
}

}  // namespace

Schedule::Schedule(std::span<const Span> spans)
    : spans_(spans.begin(), spans.end()),
      starts_(1),
      positions_(spans.size()),
      by_position_(spans.size()),
      by_call_(spans.size()) {
  for (const auto& span : spans) {
    if (span.client + 1 >= starts_.size()) starts_.resize(span.client + 2);
    ++starts_[span.client + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  auto next = starts_;
  for (OperationId operation = 0; operation < spans.size(); ++operation) {
    positions_[operation] = next[spans[operation].client]++;
    by_position_[positions_[operation]] = operation;
  }
  for (std::uint32_t client = 0; client < client_count(); ++client) tighten(client);

  std::iota(by_call_.begin(), by_call_.end(), 0);
  by_end_ = by_call_;
  std::erase_if(by_end_, [&](OperationId id) { return spans_[id].lost && spans_[id].end == never; });
  sort_by_time(by_call_, [&](OperationId id) { return spans_[id].call; });
  sort_by_time(by_end_, [&](OperationId id) { return spans_[id].end; });
}

Schedule Schedule::with_lost_ending_after(std::size_t count) const {
  auto spans = spans_;
  const auto end_of = [&](OperationId operation) { return span(operation).end; };
  for (auto& own : spans) {
    if (!own.lost) continue;
    const auto later = std::span(std::ranges::upper_bound(by_end_, own.call, {}, end_of), by_end_.end());
    if (later.size() > count) own.end = std::min(own.end, end_of(later[count]));
  }
  return Schedule(spans);
}

void Schedule::tighten(std::uint32_t client) {
  for (auto position = first(client) + 1; position < past_last(client); ++position) {
    auto& call = spans_[at(position)].call;
    call = std::max(call, spans_[at(position - 1)].call);
  }
  for (auto position = past_last(client); position > first(client) + 1; --position) {
    const auto& later = spans_[at(position - 1)];
    if (later.lost) continue;
    auto& earlier = spans_[at(position - 2)];
    earlier.end = std::min(earlier.end, later.end);
    earlier.lost = false;
  }
}

}  // namespace redlin::checker
