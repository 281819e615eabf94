// Works out from a plan when each of its keys exists.
#pragma once

#include <memory>

#include "checker/redis/redis_problem.h"
#include "checker/redis/surveys/presence_index.h"

namespace redlin {

// No step may write a key that it does not name, but by a flush. Null if it would take too long. The index
// borrows the names of the plan's keys.
std::shared_ptr<const PresenceIndex> index_presence(const CheckInput& input, const Plan& plan);

}  // namespace redlin
