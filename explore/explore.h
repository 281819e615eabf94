// The model checker. In comes a TransitionSystem. Out goes a shortest path to a failure, a
// proof that there is none within the bounds, or the reasons why there is neither. The search is breadth
// first. Stalls for code that reads the date come last, one more at a time.
//
// This folder runs code on the model only. It reads a scenario's files, and opens no connection.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "explore/transition_system.h"

namespace redlin::scenario {

// The edges from the start, in order.
using EdgePath = std::vector<Edge>;

struct ExplorationLimits {
  std::chrono::nanoseconds time = std::chrono::minutes(10);
  std::uint64_t memory_bytes = std::uint64_t{4} << 30U;
  std::uint64_t states = UINT32_MAX / 2;
  // Once the graph is_unbounded(), a failure is sought for this long.
  std::chrono::nanoseconds time_without_proof = std::chrono::seconds(3);
  const std::atomic<bool>* cancel = nullptr;  // Set it, from any thread, to stop the exploration.
};

struct ExplorationProgress {
  std::uint64_t states = 0;
  std::uint64_t moves = 0;
  std::uint64_t depth = 0;
};

struct Exploration {
  ExplorationProgress progress;
  std::optional<EdgePath> failure;
  // Why the search is no proof. If this and `failure` are both empty, it is one.
  std::set<std::string> incompleteness;
  std::set<std::string> untested;      // Those of the reasons that also hold for a run on a real server.
  std::vector<std::string> unreached;  // The points that the code must reach, and is proved not to.
  bool is_abandoned = false;           // It met something that it cannot explore at all.
  std::vector<ScenarioState> finals;
};

// `on_progress` is called a few times a second. Throws InputError.
Exploration explore(TransitionSystem& system, const ExplorationLimits& budget,
                    const std::function<void(const ExplorationProgress&)>& on_progress = {});

// A random path that ends at a failure or at a state with no edges. Throws what TransitionSystem throws.
EdgePath random_path(TransitionSystem& system, const ScenarioState& start, std::uint64_t seed);

}  // namespace redlin::scenario
