// Finds the commands to blame for a shrunk case, by experiment. A command is cleared if the fault still shows
// with plain ones in its place (stand_ins.h). What cannot be swapped is the cause, so that all the cases of
// one fault get one name.
#pragma once

#include <chrono>

#include "harness/triage/trials.h"

namespace redlin {

// The case may be replaced by a plainer one. Its `commands` are then those to blame, which are none if any
// will do, and those that were cleared are in `also_through`. If the trials end too soon, it keeps its name.
// `budget` is for each further shrinking, and for each experiment on a race.
FailedRound generalized(Trials& trials, FailedRound failure, std::chrono::nanoseconds budget);

}  // namespace redlin
