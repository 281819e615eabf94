// The complete searches, and the frame that runs one and checks what it finds. Each may throw GiveUp.
#pragma once

#include <cstdint>
#include <functional>

#include "checker/core/budget.h"
#include "checker/core/replay.h"

namespace redlin::checker {

// Depth first over whole states, with a cache: the algorithm of Wing, Gong and Lowe, as in Porcupine.
SearchResult search_plainly(Problem& problem, const Schedule& schedule, Budget& budget);

// How many configurations a frontier search may extend for each operation, before it throws TooHard. Most
// histories take under 5. Unlike time, this gives the same result on every machine.
enum ExpansionLimit : std::uint32_t { modest_expansions = 40, unlimited_expansions = 0 };
struct TooHard {};

// Forward through the returns, keeping every state still possible. See docs/algorithm.md.
SearchResult frontier_search(Problem& problem, const Schedule& schedule, Budget& budget,
                             const Reductions& reductions, ExpansionLimit expansion_limit);

// Runs one complete search within the budgets, and believes its finding only once that has been replayed.
using Strategy = std::function<SearchResult(Problem&, const Schedule&, Budget&)>;
Verdict search_with(const Strategy& strategy, Problem& problem, const Options& options);

}  // namespace redlin::checker
