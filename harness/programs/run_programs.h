// `run` and `explore` for programs, up to their reports. All throw as Executor::execute() does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "explore/explore.h"
#include "harness/programs/execution.h"
#include "harness/report/report.h"

namespace redlin::programs {

struct ProgramRunOptions {
  scenario::Bounds bounds;
  std::uint64_t seed = 0;
  std::int64_t deadline_ns = 0;  // On the monotonic clock. Shrinking ends then too.
  std::optional<std::uint64_t> schedules;
  std::int64_t shrink_time_ns = 10 * second_ns;
  std::string out_folder;
  std::string run_command;  // A `redlin run` with the same programs and server.
};

// Tries random schedules until one fails, and shrinks that.
Report sample_schedules(Executor& executor, const ProgramRunOptions& options);

// Runs the programs once, under this schedule.
Report follow_schedule(Executor& executor, const ProgramSchedule& schedule, const ProgramRunOptions& options);

// For an execution that has failed. Saves its history, its schedule and the program's output.
void add_program_failure(Report& report, Execution execution, const ProgramRunOptions& options);

}  // namespace redlin::programs
