// Looks for a schedule with fewer faults and fewer switches under which the same program fails.
#pragma once

#include "harness/programs/execution.h"

namespace redlin::programs {

// Returns the simplest failing execution that it finds by `deadline_ns`, on the monotonic clock.
Execution shrink_schedule(Executor& executor, Execution failed, std::int64_t deadline_ns);

}  // namespace redlin::programs
