// A program: what each client of one round will send. Running it on a target gives a History.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "protocol/command.h"

namespace redlin {

// Commands that one connection sends in one write, before it reads any of their replies.
struct Burst {
  // No burst starts until those of all earlier phases are answered. Within a phase, clients race.
  std::uint32_t phase = 0;
  std::uint32_t pause_ms = 0;  // A wait before sending.
  std::vector<Command> commands;
  // Later phases do not wait for this burst's replies, as a blocking pop needs.
  bool detached = false;
  bool operator==(const Burst&) const = default;
};

struct Program {
  std::vector<std::vector<Burst>> clients;  // One connection each; phases never decrease along one.
  std::string key_prefix;                   // What every key starts with.
  bool operator==(const Program&) const = default;
};

}  // namespace redlin
