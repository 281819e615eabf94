// Splits the steps that depend on the clock into groups that share no key, whose readings can be found apart.
#pragma once

#include <vector>

#include "checker/redis/plan.h"

namespace redlin {

using StepGroup = std::vector<checker::OperationId>;

struct StepGroups {
  // Each is in the order of the calls. A step that may write every key, such as a FLUSHDB, is in all.
  std::vector<StepGroup> groups;
  StepGroup loaders;  // They load every script and function that the others need.
};

StepGroups group_steps(const History& history, const Folded& folded, const Plan& plan,
                       const std::vector<bool>& needs_clock);

}  // namespace redlin
