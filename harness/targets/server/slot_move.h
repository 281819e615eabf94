// Moves one slot of a cluster that we started, key by key, as `redis-cli --cluster reshard` does.
#pragma once

#include <functional>
#include <string_view>

#include "harness/targets/server/deployment.h"

namespace redlin {

// The slot is that of `key`, and goes to the `distance`th node after its owner. `between_steps` may sleep.
// Throws TransportFailure.
void move_slot(Deployment& deployment, Scheduler& scheduler, std::string_view key, std::size_t distance,
               const std::function<void()>& between_steps);

}  // namespace redlin
