#include "checker/search/searches.h"

namespace redlin::checker {
namespace {

// The plain search copies a bit for each operation at each step, which only a short history can afford.
constexpr std::size_t plain_first_size_max = 2000;

}  // namespace

Verdict search_with(const Strategy& strategy, Problem& problem, const Options& options) {
  try {
    Budget budget(options);
    const Schedule schedule(problem.spans());
    const auto finding = strategy(problem, schedule, budget);
    std::vector<OperationId> order;
    order.reserve(finding.order.size());
    for (const auto& placement : finding.order) order.push_back(placement.operation);
    auto state = replay(problem, schedule, budget, finding);
    if (!state) {
      return Undecided{"the order found did not replay: the model's footprints are wrong, or its steps vary"};
    }
    if (finding.culprit) return Violation{*finding.culprit, std::move(order), std::move(*state)};
    return Linearizable{std::move(order)};
  } catch (GiveUp& given_up) {
    return Undecided{std::move(given_up.reason)};
  }
}

Verdict search(Problem& problem, const Options& options) {
  if (options.algorithm == Algorithm::plain) return search_with(search_plainly, problem, options);
  const auto fast = [&](Problem& same, const Schedule& schedule, Budget& budget) {
    // A server runs a pipeline without a break, so the first order that comes to mind is often right.
    if (schedule.size() <= plain_first_size_max && options.reductions.plain_steps_first > 0) {
      auto finding = try_plainly(same, schedule, budget,
                                 std::uint64_t{options.reductions.plain_steps_first} * schedule.size());
      if (finding) return std::move(*finding);
    }
    return sweep(same, schedule, budget, options.reductions);
  };
  return search_with(fast, problem, options);
}

}  // namespace redlin::checker
