// How a search is run, and what it may spend.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace redlin::checker {

enum class Algorithm : std::uint8_t { fast, plain };

// The fast search's reductions. Switching one off never changes a verdict.
struct Reductions {
  bool witness_search = true;
  bool projection = true;
  bool stubborn_sets = true;
  bool blame = true;
  bool eager_placement = true;
  bool drop_early_writes = true;
  bool factoring = true;
  bool hidden_writes = true;
  bool step_cache = true;
};

struct Options {
  Algorithm algorithm = Algorithm::fast;
  std::chrono::nanoseconds time = std::chrono::seconds(60);
  std::uint64_t memory_bytes = std::uint64_t{4} << 30U;
  const std::atomic<bool>* cancel = nullptr;  // Set it, from any thread, to end the search undecided.
  Reductions reductions;
  // The work that each search may do. Unlike time, it runs out at the same point on every machine.
  std::uint64_t steps = UINT64_MAX;
};

}  // namespace redlin::checker
