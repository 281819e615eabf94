#pragma once

#include <sched.h>

namespace redlin {

// Fewer than the machine has, under taskset or in a container that is pinned to some.
inline unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace redlin
