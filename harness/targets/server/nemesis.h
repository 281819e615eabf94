// Kills and pauses a server that we started, in the middle of a round.
#pragma once

#include "harness/client/round_executor.h"
#include "harness/targets/server/deployment.h"

namespace redlin {

// Carries out the round's faults, as a task beside its clients on their one scheduler.
void inject_faults(RoundExecutor& executor, Scheduler& scheduler, Deployment& deployment,
                   Durability durability) noexcept;

}  // namespace redlin
