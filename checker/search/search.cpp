#include "checker/search/searches.h"

namespace redlin::checker {

Verdict search(Problem& problem, const Options& options) {
  try {
    Budget budget(options);
    const Schedule schedule(problem.spans());
    const auto finding = options.algorithm == Algorithm::plain
                             ? search_plainly(problem, schedule, budget)
                             : sweep(problem, schedule, budget, options.reductions);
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

}  // namespace redlin::checker
