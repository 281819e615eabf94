// What `explore` does alike for scenarios and for programs.
#pragma once

#include "explore/explore.h"
#include "harness/cli/arguments.h"

namespace redlin::cli {

scenario::ExplorationLimits exploration_limits(const Arguments& arguments);

scenario::Exploration explore_with_progress(scenario::TransitionSystem& system,
                                            const scenario::ExplorationLimits& budget);

}  // namespace redlin::cli
