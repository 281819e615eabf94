#include "harness/run/guess.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

namespace redlin {
namespace {

// Lost operations keep their intervals, so there may be a little left to search.
constexpr std::uint32_t guess_effort = 8;

bool passes_narrowed(History& history, std::int64_t Operation::* moved, std::int64_t Operation::* kept,
                     const CheckOptions& options) {
  std::vector<std::int64_t> originals;
  originals.reserve(history.operations.size());
  for (Operation& operation : history.operations) {
    originals.push_back(operation.*moved);
    if (!operation.lost) operation.*moved = operation.*kept;
  }
  const bool passes = std::holds_alternative<Passed>(check_history(history, options));
  for (std::size_t i = 0; i < originals.size(); ++i) history.operations[i].*moved = originals[i];
  return passes;
}

}  // namespace

bool passes_in_likely_order(History& history, const CheckOptions& options) {
  if (options.search.algorithm == checker::Algorithm::plain) return false;
  bool overlaps = false;
  bool pipelined = false;
  std::int64_t latest_return_ns = std::numeric_limits<std::int64_t>::min();
  const Operation* previous = nullptr;
  for (const Operation& operation : history.operations) {
    const bool same_burst =
        previous != nullptr && previous->client == operation.client && previous->call_ns == operation.call_ns;
    pipelined |= same_burst && !operation.lost;
    overlaps |= !same_burst && operation.call_ns <= latest_return_ns;
    if (!operation.lost) latest_return_ns = std::max(latest_return_ns, operation.return_ns);
    previous = &operation;
  }
  if (!overlaps) return false;
  CheckOptions brief = options;
  brief.search.effort = guess_effort;
  brief.search.reductions.projection = false;
  const auto at_calls = [&] {
    return passes_narrowed(history, &Operation::return_ns, &Operation::call_ns, brief);
  };
  const auto at_returns = [&] {
    return passes_narrowed(history, &Operation::call_ns, &Operation::return_ns, brief);
  };
  return pipelined ? at_calls() || at_returns() : at_returns() || at_calls();
}

}  // namespace redlin
