// A path through a scenario's graph, written down as a history, one operation after another.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "explore/explore.h"
#include "histories/format/history.h"

namespace redlin::scenario {

struct Chronicle {
  History history;
  Objection objection;  // Empty unless the path ends in a failure.
  // The sentences that say where a client crashed or time passed, each after a space.
  std::string circumstances;
  std::map<std::uint32_t, std::uint32_t> sharing_tasks;  // By line of the history: which task of its client.
};

// Throws what the world throws.
Chronicle chronicle_of(World& world, const Path& path);

}  // namespace redlin::scenario
