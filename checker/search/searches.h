// The two searches, and the replay that guards both. Each may throw GiveUp.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "checker/search/budget.h"
#include "checker/search/schedule.h"
#include "checker/search/successors.h"

namespace redlin::checker {

struct Finding {
  std::vector<Placement> order;        // Of everything, or of all that returned before the culprit.
  std::optional<OperationId> culprit;  // Absent when the history is linearizable.
};

// Depth first over whole states, with a cache: the algorithm of Wing, Gong and Lowe, as in Porcupine.
Finding search_plainly(Problem& problem, const Schedule& schedule, Budget& budget);
// The same, but nothing if it takes more than so many steps of the model.
std::optional<Finding> try_plainly(Problem& problem, const Schedule& schedule, Budget& budget,
                                   std::uint64_t steps_max);

// Forward through the returns, keeping every state still possible. See docs/algorithm.md.
Finding sweep(Problem& problem, const Schedule& schedule, Budget& budget, Reductions reductions);

// The state that the order leads to, if it keeps to real time and to each client's order, gives every
// recorded reply and, with no culprit, holds every answered operation.
std::optional<State> replay(Problem& problem, const Schedule& schedule, Budget& budget,
                            const Finding& finding);

// Runs one search within the budgets, and believes its finding only once that has been replayed.
using Strategy = std::function<Finding(Problem&, const Schedule&, Budget&)>;
Verdict search_with(const Strategy& strategy, Problem& problem, const Options& options);

}  // namespace redlin::checker
