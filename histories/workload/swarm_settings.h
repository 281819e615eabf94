// The choices that one round makes for all its commands. This is swarm testing: rounds that each leave out
// different things find more than rounds that all mix everything.
#pragma once

#include <cstdint>

#include "histories/workload/command_syntax.h"

namespace redlin::workload {

struct Swarm {
  enum class Alphabet : std::uint8_t { digits, letters, awkward, binary, boundaries };

  Alphabet alphabet = Alphabet::digits;
  std::uint32_t letters = 3;   // How many are used. With few, writes repeat, undo and change nothing.
  std::uint32_t width = 0;     // How many more members there are, for wide collections.
  bool unique_values = false;  // Each write has its own value, which shows their order.
  bool equal_scores = false;
  bool outgrown = false;            // Small collections are stored as large ones are.
  bool clock_ids = true;            // XADD's IDs come from the server's clock, and otherwise from a sequence.
  std::uint32_t resp3_percent = 0;  // Of its clients.
  Types types = all_types;          // Those that it draws from where any would do.
  bool lower_case = false;          // The names of commands.
  std::uint32_t odd_argument_percent = 0;
  std::uint32_t wrong_type_percent = 0;
  std::uint32_t keys_per_type = 2;
  std::uint32_t clients = 2;
  std::uint32_t crowd = 1;  // Multiplies the clients where every write's reply shows its place in the order.
  std::uint32_t transaction_length_max = 3;
  std::uint32_t pipeline_depth = 1;
  std::uint32_t race_length = 1;  // As a multiple of the shortest race of its pattern.
};

Swarm draw_swarm(std::uint64_t seed);

}  // namespace redlin::workload
