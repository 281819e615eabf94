// A program: what each client of one round will send. Running it on a target gives a History.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "protocol/command.h"

namespace redlin {

// Where a client closes its own connection, relative to the last command of a pipeline. Its later pipelines
// go over a new connection, which is a new client in the history.
enum class Cut : std::uint8_t {
  none,
  mid_command,   // After writing only the first half of that command.
  before_reply,  // After writing the whole pipeline, and reading none of its replies.
  after_reply,   // After reading every reply, as after WATCH or in the middle of MULTI.
};

// Commands that one connection sends in one write, before it reads any of their replies.
struct Pipeline {
  // No pipeline starts until those of all earlier phases are answered. Within a phase, clients race.
  std::uint32_t phase = 0;
  std::uint32_t pause_ms = 0;  // A wait before sending.
  std::vector<Command> commands;
  // Later phases do not wait for this pipeline's replies, as a blocking pop needs.
  bool detached = false;
  Cut cut = Cut::none;
  bool operator==(const Pipeline&) const = default;
};

// Something done to a server while a phase runs. The next phase waits until a kill or a pause is over. A move
// takes the slot of the round's keys to another node of a cluster.
struct ServerFault {
  enum class Kind : std::uint8_t { kill, pause, move };
  Kind kind = Kind::kill;
  std::uint32_t phase = 0;
  std::uint32_t delay_us = 0;     // From the start of the phase.
  std::uint32_t duration_ms = 0;  // Of a pause.
  // Among the spawned servers, counted from the one that holds the round's keys, and round again.
  std::uint32_t node = 0;
  bool operator==(const ServerFault&) const = default;
};

// Phases need not be consecutive. A client may end inside MULTI, watching keys, or on another database.
struct Program {
  std::vector<std::vector<Pipeline>> clients;  // One connection each; phases never decrease along one.
  std::string key_prefix;                      // What every key starts with.
  std::vector<ServerFault> faults;
  bool operator==(const Program&) const = default;
};

}  // namespace redlin
