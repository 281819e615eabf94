// What a command reads besides the keys: the server's clock, or facts about the server for which the model
// has one arbitrary value. Trying every order of the commands does not try every value of these.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "protocol/command.h"

namespace redlin::scenario {

struct EnvironmentReads {
  std::optional<std::int64_t> ttl_step_ms;  // It reads a time to live, whose value changes this often.
  std::string date;                         // A command or an option that reads the date, such as TIME.
  std::string arbitrary_reply;  // A command for which the model has one reply of many, such as INFO.
};

// Looks into scripts too. Belongs to one thread at a time.
class EnvironmentReadFinder {
 public:
  EnvironmentReads reads_of(const Command& command);

 private:
  EnvironmentReads of_scripts_;  // Of every script so far, as any may be the one that EVALSHA or FCALL runs.
  bool scripts_compute_commands_ = false;
};

}  // namespace redlin::scenario
