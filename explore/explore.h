// Searches a scenario's graph, breadth first, so that the first failure is a shortest one.
#pragma once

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
using Path = std::vector<Edge>;

struct Budget {
  std::chrono::nanoseconds time = std::chrono::minutes(10);
  std::uint64_t memory_bytes = std::uint64_t{4} << 30U;
  std::uint64_t states = UINT32_MAX / 2;
};

struct Progress {
  std::uint64_t states = 0;
  std::uint64_t moves = 0;
  std::uint64_t depth = 0;
};

struct Exploration {
  Progress progress;
  std::optional<Path> failure;
  // With no failure, what stands in the way of a proof. If there is nothing, it is a proof.
  std::set<std::string> doubts;
  std::set<std::string> untested;  // Those of the doubts that a run on a server would not remove.
  std::vector<State> finals;
};

// `on_progress` is called a few times a second. Stops when interrupted(). Throws InputError.
Exploration explore(World& world, const Budget& budget,
                    const std::function<void(const Progress&)>& on_progress = {});

// A path at random, to a failure or as far as it goes. Throws what the world throws.
Path random_path(World& world, const State& start, std::uint64_t seed);

}  // namespace redlin::scenario
