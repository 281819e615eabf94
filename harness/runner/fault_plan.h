// Adds connection cuts, kills, pauses and moves of a slot to a generated program, so that a replay of it
// repeats them.
#pragma once

#include <cstdint>

#include "histories/format/program.h"

namespace redlin {

enum class Frequency : std::uint8_t { never, seldom, often };

struct FaultPlan {
  // A client may always close its own connection, so a run has a few cuts unless it asks for none.
  Frequency cuts = Frequency::seldom;
  bool kills = false;
  bool pauses = false;
  bool moves = false;
  std::uint32_t nodes = 1;  // That may be killed or paused.
};

// `has_lua`: the target can run the slow script in the middle of which some kills land.
void add_faults(Program& program, const FaultPlan& plan, bool has_lua, std::uint64_t seed);

}  // namespace redlin
