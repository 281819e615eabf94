// How a search is run, and what it may spend.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace redlin::checker {

enum class Algorithm : std::uint8_t { fast, plain };

// The fast search's reductions. Switching one off never changes a verdict.
struct Reductions {
  bool stubborn_sets = true;
  bool blame = true;
  bool narrow_first = true;
  bool eager_placement = true;
  bool drop_early_writes = true;
  bool factoring = true;
  bool hidden_writes = true;
  bool step_cache = true;
  bool projection = true;
  bool lookahead = true;
  // Looking ahead costs more than it saves until a table has this many rows.
  std::uint32_t lookahead_from_rows = 512;
  // The narrow search keeps this many rows of a table, until it fails.
  std::uint32_t narrow_rows = 256;
  // A short history first gets this many steps of the plain search for each operation.
  std::uint32_t plain_steps_first = 4;
};

struct Options {
  Algorithm algorithm = Algorithm::fast;
  std::chrono::nanoseconds time = std::chrono::seconds(60);
  std::uint64_t memory_bytes = std::uint64_t{4} << 30U;
  const std::atomic<bool>* cancel = nullptr;  // Set it, from any thread, to end the search undecided.
  // The fast search gives up once it has extended this many configurations for each operation so far. Unlike
  // time, this gives the same result on every machine. 0 means no limit.
  std::uint32_t effort = 0;
  Reductions reductions;
};

}  // namespace redlin::checker
