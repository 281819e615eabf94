// Tries every interleaving of programs on the model.
#pragma once

#include <functional>

#include "harness/programs/run_programs.h"

namespace redlin::programs {

using Explore = std::function<scenario::Exploration(scenario::TransitionSystem&)>;

// A failure counts only once the programs have failed in the same way when run together. Where no proof is
// possible, it samples schedules for `sampling_ns`. `executor` must use the model. See ProgramDriver for
// `may_poll`.
Report explore_programs(Executor& executor, const ProgramRunOptions& options, const Explore& explore,
                        bool may_poll, std::int64_t sampling_ns);

}  // namespace redlin::programs
