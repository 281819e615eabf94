#include <algorithm>
#include <limits>

#include "checker/search/searches.h"

namespace redlin::checker {
namespace {

bool keeps_to_schedule(const Schedule& schedule, const Finding& finding) {
  std::vector<Position> next(schedule.client_count());
  for (std::uint32_t client = 0; client < next.size(); ++client) next[client] = schedule.first(client);
  auto latest_call = std::numeric_limits<std::int64_t>::min();
  for (const auto& placement : finding.order) {
    const auto& span = schedule.span(placement.operation);
    latest_call = std::max(latest_call, span.call);
    if (span.end < latest_call || schedule.position(placement.operation) != next[span.client]++) return false;
  }
  for (std::uint32_t client = 0; client < next.size() && !finding.culprit; ++client) {
    if (next[client] < schedule.past_last(client) && !schedule.span(schedule.at(next[client])).lost)
      return false;
  }
  return true;
}

}  // namespace

std::optional<State> replay(Problem& problem, const Schedule& schedule, Budget& budget,
                            const Finding& finding) {
  if (!keeps_to_schedule(schedule, finding)) return std::nullopt;
  State state;
  Successors successors;
  Collector collector(problem);
  for (const auto& [operation, successor] : finding.order) {
    budget.spend([&] { return problem.value_bytes(); });
    successors.truncate(0);
    if (successors.add(problem, operation, [&](Cell cell) { return value_in(state, cell); }) <= successor) {
      return std::nullopt;
    }
    apply_writes(successors[successor], state);
    if (collector.is_due()) collector.keep_only(state);
  }
  return state;
}

}  // namespace redlin::checker
