// The programs of `run --client` and `explore --client`. docs/programs.md describes both.
//
// redlin is their server, so it decides when each request takes effect. `execute()` runs them together under
// one schedule, and `ProgramDriver` lets the model checker try every interleaving.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/client/scheduler.h"

namespace redlin::programs {

struct ProgramCommand {
  std::string name;           // "setup", "check", or a client's number, from 1.
  std::string shell_command;  // Empty if there is no such program.

  [[nodiscard]] bool is_client() const { return name != "setup" && name != "check"; }
  // For messages.
  [[nodiscard]] std::string title() const { return (is_client() ? "client " : "the ") + name; }
};

struct ProgramSet {
  ProgramCommand setup{"setup"};
  std::vector<ProgramCommand> clients;
  ProgramCommand check{"check"};
  std::int64_t patience_ns = 10 * second_ns;  // Programs that are silent for this long have hung.
};

}  // namespace redlin::programs
