// Runs saved programs again on fresh keys, and judges each new history.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>

#include "harness/report/allow.h"
#include "harness/report/report.h"
#include "harness/report/shell_command.h"
#include "harness/targets/target.h"

namespace redlin {

struct ReplayOptions {
  std::optional<std::uint32_t> runs;                         // Absent: as many as each program needs.
  std::chrono::nanoseconds time = std::chrono::seconds(10);  // For each file. One run is always made.
  std::optional<std::uint64_t> seed;                         // Of the first schedule. Absent: the file's.
  std::optional<Durability> durability;                      // Absent: the file's.
  CheckOptions check;
  AllowList allow;  // What it accepts is not saved.
  std::string out_folder;
  ReplayCommand replay_command;
};

// A file that the target cannot run, or must not be sent, is undecided. Throws TargetError.
Report replay(Target& target, std::span<const std::string> paths, const ReplayOptions& options);

}  // namespace redlin
