// A path through a scenario's graph, written down as a history, one operation after another.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "explore/explore.h"
#include "histories/format/history.h"

namespace redlin::scenario {

struct ScenarioTrace {
  History history;
  AssertionFailure assertion_failure;  // Empty unless the path ends in a failure.
  // The sentences that say where a client crashed or time passed, each after a space.
  std::string circumstances;
  std::map<std::uint32_t, std::uint32_t> sharing_tasks;  // By line of the history: which task of its client.
};

// Throws what TransitionSystem throws.
ScenarioTrace trace_of(TransitionSystem& system, const EdgePath& path);

}  // namespace redlin::scenario
