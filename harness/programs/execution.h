// One run of the setup, of all clients together under one schedule, and of the check.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "harness/programs/program_set.h"
#include "harness/programs/scheduling_policy.h"

namespace redlin::programs {

struct ProgramFailure {
  ProgramCommand program;
  std::string how;  // As in "exited with status 1".
  std::string output;
  bool has_connected = true;
};

struct Execution {
  std::optional<ProgramFailure> failure;
  std::string undecided;      // Why it neither passed nor failed.
  bool is_cut_short = false;  // By the deadline or by Ctrl-C.
  ProgramSchedule schedule;   // As it turned out.
  History history;
  std::string circumstances;  // See ExecutionTrace.
};

// Belongs to the main thread.
class Executor {
 public:
  Executor(const ProgramSet& programs, ProgramServer& server) : programs_(programs), server_(server) {}

  // `deadline_ns` is on the monotonic clock. Throws TargetError if the setup fails, or if a program that did
  // not fail never connected.
  Execution execute(SchedulingPolicy& policy, std::int64_t deadline_ns);

  [[nodiscard]] const ProgramSet& programs() const { return programs_; }
  [[nodiscard]] std::uint64_t operations() const { return operations_; }

 private:
  class Attempt;

  const ProgramSet& programs_;
  ProgramServer& server_;
  bool sends_dates_ = false;  // Once a program has, the server's clock is kept with the real one.
  std::uint64_t operations_ = 0;
};

}  // namespace redlin::programs
