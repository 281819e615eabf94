// A scenario as rounds for a target: the engine, the model or a real server.
//
// Half the rounds race freely. The others follow_step a path through the model one command at a time, with
// its crashes and waits, and test the invariant after each. The first follows the shortest failure, if a
// brief exploration finds one.
#pragma once

#include "explore/transition_system.h"
#include "harness/runner/run_loop.h"

namespace redlin::scenario {

// Waits take real time, so the first round stalls no longer than this unless the bounds say so.
inline constexpr std::int64_t failure_horizon_ms = 10'000;

// Throws InputError for a mistake in the file, and for a command that would reach beyond the round's own keys
// on a server that is not ours. That command is never sent.
Report run_scenario(const ScenarioFile& source, Bounds bounds, Target& target, const RunOptions& options);

}  // namespace redlin::scenario
