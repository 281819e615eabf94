#include "checker/core/single_object/reads_from.h"

#include <algorithm>
#include <limits>

namespace redlin::checker::detail {
namespace {

constexpr auto long_ago = std::numeric_limits<std::int64_t>::min();

// Some consecutive operations of an order. They precede whatever is called after `first_end`, and follow
// whatever ends before `last_call`.
struct Stretch {
  std::int64_t first_end = never;
  std::int64_t last_call = long_ago;

  void include(const Stretch& other) {
    first_end = std::min(first_end, other.first_end);
    last_call = std::max(last_call, other.last_call);
  }
};

// The operations that read directly from one write.
struct Dependents {
  Stretch reads;
  std::size_t read_count = 0;
  OperationId write = ReadsFrom::unknown;
};

bool any_two_cross(std::vector<Stretch> stretches) {
  std::sort(stretches.begin(), stretches.end(),
            [](auto left, auto right) { return left.first_end < right.first_end; });
  std::vector<std::int64_t> last_calls{long_ago};  // Entry i is the latest call among the first i stretches.
  for (auto stretch = stretches.begin(); stretch != stretches.end(); ++stretch) {
    const auto past_preceding = std::partition_point(
        stretches.begin(), stretch, [&](auto other) { return other.first_end < stretch->last_call; });
    if (last_calls[past_preceding - stretches.begin()] > stretch->first_end) return true;
    last_calls.push_back(std::max(last_calls.back(), stretch->last_call));
  }
  return false;
}

}  // namespace

bool refuted(const Problem& problem, std::span<const ReadsFrom> reads_from) {
  const auto spans = problem.spans();
  const auto start = static_cast<OperationId>(spans.size());
  const auto stretch_of = [&](OperationId id) {
    return id == start ? Stretch{long_ago, long_ago} : Stretch{spans[id].end, spans[id].call};
  };
  std::vector<Dependents> dependents(spans.size() + 1);
  std::size_t unreached = 0;
  for (OperationId id = 0; id < reads_from.size(); ++id) {
    const auto source = reads_from[id].write;
    if (source == ReadsFrom::impossible) return true;
    if (source == ReadsFrom::unknown) continue;
    ++unreached;
    auto& own = dependents[source == ReadsFrom::start ? start : source];
    if (!writes(problem.footprint(id))) {
      own.reads.include(stretch_of(id));
      ++own.read_count;
    } else {
      own.write = id;  // If two writes read from one, the first stays unreached, which refutes the history.
    }
  }

  std::vector<Stretch> stretches;
  for (OperationId root = 0; root <= start; ++root) {
    if (root != start) {
      const bool happened = !spans[root].lost || dependents[root].read_count > 0 ||
                            dependents[root].write != ReadsFrom::unknown;
      if (!happened || reads_from[root].write != ReadsFrom::unknown || !writes(problem.footprint(root)))
        continue;
    }
    auto& whole = stretches.emplace_back();
    for (auto write = root; write != ReadsFrom::unknown; write = dependents[write].write) {
      unreached -= dependents[write].read_count + (write == root ? 0 : 1);
      for (const auto& next : {stretch_of(write), dependents[write].reads}) {
        if (next.first_end < whole.last_call) return true;
        whole.include(next);
      }
    }
  }
  return unreached > 0 || any_two_cross(std::move(stretches));
}

}  // namespace redlin::checker::detail
