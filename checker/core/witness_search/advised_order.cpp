#include "checker/core/witness_search/advised_order.h"

#include <algorithm>
#include <numeric>

namespace redlin::checker {

AdvisedOrder::AdvisedOrder(std::span<const Precedence> precedences, const Problem& problem)
    : starts_(precedences.empty() ? 0 : problem.spans().size() + 1),
      predecessors_(precedences.size()),
      doubts_(starts_.size()) {
  for (const auto& precedence : precedences) {
    if (++starts_[precedence.later] > 1) continue;
    for (const auto& access : problem.footprint(precedence.later).accesses) {
      cells_.resize(std::max<std::size_t>(cells_.size(), access.cell + 1));
      cells_[access.cell] = true;
    }
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (const auto& [earlier, later, is_guess] : precedences)
    predecessors_[--starts_[later]] = {earlier, is_guess};
}

}  // namespace redlin::checker
