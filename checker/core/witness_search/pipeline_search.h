// Looks for a valid order in which each pipeline runs in one piece, as it does on a server with one thread.
// That leaves only the order of the pipelines to find, however their commands could have interleaved. It can
// pass a history but never fail one.
#pragma once

#include <optional>
#include <vector>

#include "checker/core/budget.h"
#include "checker/core/schedule.h"
#include "checker/core/successors.h"

namespace redlin::checker {

// A pipeline is a run of one client's answered operations with one call time.
bool has_pipelines(const Schedule& schedule);

// Nothing if it finds no order in so many tries. A try is a step of the model, or a look-up of one. It frees
// no value, so it is for short histories.
std::optional<std::vector<Placement>> order_whole_pipelines(Problem& problem, const Schedule& schedule,
                                                            const Budget& budget, std::uint64_t tries_max);

}  // namespace redlin::checker
