// Judges history files, several at a time.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/report/allow.h"
#include "harness/report/report.h"
#include "harness/report/shell_command.h"

namespace redlin {

struct FileCheckOptions {
  std::string model = "redis";  // Or one of jepsen::model_names().
  CheckOptions check;           // Its budgets are for each file.
  bool draw = false;            // Put the first passing histories into the report too.
  std::string out_folder;       // For what a failure leaves that is not a file yet.
  ReplayCommand replay_command;
  AllowList allow;  // A history is judged beyond what this accepts.
};

struct CheckedFiles {
  Report report;
  // The last history of each thread. Freeing one takes a tenth of the time of checking it, which a process
  // that is about to exit can save.
  std::vector<History> leftovers;
};

// What a folder of histories for this model holds.
std::span<const std::string_view> history_extensions(std::string_view model);

CheckedFiles check_files(std::span<const std::string> paths, const FileCheckOptions& options);

}  // namespace redlin
