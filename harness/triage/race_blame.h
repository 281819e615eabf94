// The commands to blame for a case that needs a race.
#pragma once

#include "harness/triage/experiments.h"

namespace redlin {

// The case may become a plainer one, even one with a fixed order, and may get a better kind.
CommandNames blame_in_race(Experiments& experiments);

}  // namespace redlin
