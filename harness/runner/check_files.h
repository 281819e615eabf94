// Judges history files, several at a time, and holds each to its budgets of time and memory.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/report/allow.h"
#include "harness/report/report.h"
#include "harness/report/shell_command.h"
#include "histories/format/files.h"
#include "histories/format/time_units.h"

namespace redlin {

struct FileCheckOptions {
  std::string model = "redis";  // Or one of jepsen::model_names().
  CheckOptions check;           // Its budgets are for each file, from reading it to explaining it.
  bool reading_is_timed = true;
  bool draw = false;       // Put the first passing histories into the report too.
  std::string out_folder;  // For drawings, and for a failing history from standard input.
  ReplayCommand replay_command;
  AllowList allow;  // The check goes on past the anomalies that this lists.
};

// Asks the user to name the unit of a file whose times look like dates in `unit`.
InputError missing_time_unit(const std::string& path, const TimestampUnit& unit,
                             std::string_view what_depends);

// The files of a folder that are read as histories for this model.
std::span<const std::string_view> history_extensions(std::string_view model);

// Shows its progress on standard error. Call it only while the process has no other thread.
Report check_files(std::span<const std::string> paths, const FileCheckOptions& options);

}  // namespace redlin
