// What a program needs from a server, worked out without running it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "histories/format/history.h"
#include "histories/format/program.h"

namespace redlin {

struct Requirements {
  // Empty if the program stays under its key prefix, so that it is safe on a shared server and beside other
  // rounds. Otherwise what reaches further, such as "FLUSHDB". It must then have a server of ours to itself,
  // starting with empty databases, no cached scripts and no functions.
  std::string exclusive_because;
  bool timed = false;                    // It pauses, blocks, or sets a deadline that may pass while it runs.
  bool races = false;                    // Two clients send in one phase, so its outcome can vary.
  bool runs_foreign_scripts = false;     // Scripts other than the workload's own.
  std::uint32_t wait_ms = 0;             // The most that its pauses and blocking timeouts add up to.
  std::uint32_t patience_ms = 0;         // If not 0, a server that is silent for so long has hung.
  std::vector<std::string> keys;         // Every key that it may leave behind, once each.
  std::vector<std::uint32_t> databases;  // Where it may leave them: 0 and those that it names, in order.
  std::optional<Durability> durability;  // What its kills must keep, if not what the target promises.

  [[nodiscard]] bool exclusive() const { return !exclusive_because.empty(); }
};
Requirements requirements_of(const Program& program);

// How often to run a program before concluding that it does not fail: more for races and deadlines.
std::uint32_t runs_to_reproduce(const Program& program);

// A server may give two connections to one thread, where they never race. So whoever runs a program again and
// again takes new connections after this many runs.
inline constexpr std::uint32_t runs_per_connection = 4;

bool has_concurrent_clients(const Program& program);
std::size_t command_count(const Program& program);

}  // namespace redlin
