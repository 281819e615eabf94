// Searches a scenario's graph, breadth first, so that the first failure is a shortest one.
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
  // With no failure, what stands in the way of a proof. If there is nothing, it is a proof.
  std::set<std::string> incompleteness;
  std::set<std::string> untested;  // Those of the doubts that a run on a server would not remove.
  std::vector<ScenarioState> finals;
};

// `on_progress` is called a few times a second. Throws InputError.
Exploration explore(TransitionSystem& system, const ExplorationLimits& budget,
                    const std::function<void(const ExplorationProgress&)>& on_progress = {});

// A path at random, to a failure or as far as it goes. Throws what the world throws.
EdgePath random_path(TransitionSystem& system, const ScenarioState& start, std::uint64_t seed);

}  // namespace redlin::scenario
