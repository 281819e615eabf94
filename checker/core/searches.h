// The two complete searches, and the function that runs one and verifies its result. Each may throw GiveUp.
#pragma once

#include <cstdint>
#include <functional>

#include "checker/core/budget.h"
#include "checker/core/replay.h"

namespace redlin::checker {

// Depth first over whole states, with a cache: the algorithm of Wing, Gong and Lowe, as in Porcupine.
SearchResult search_plainly(Problem& problem, const Schedule& schedule, Budget& budget);

// How many configurations a frontier search may expand for each operation, on average, before it throws
// TooHard. Most histories take under 5. Unlike a time limit, this gives the same result on every machine.
enum ExpansionLimit : std::uint32_t { modest_expansions = 40, unlimited_expansions = 0 };
struct TooHard {};

// Forward through the returns, keeping every state still possible. See docs/algorithm.md.
SearchResult frontier_search(Problem& problem, const Schedule& schedule, Budget& budget,
                             const Reductions& reductions, ExpansionLimit expansion_limit);

// Runs one complete search within the budgets, and returns its order only after replaying it.
using Strategy = std::function<SearchResult(Problem&, const Schedule&, Budget&)>;
Verdict search_with(const Strategy& strategy, Problem& problem, const Options& options);

}  // namespace redlin::checker
