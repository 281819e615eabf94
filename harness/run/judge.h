// From a round that was played to what is wrong with it, and from that to a file and an anomaly.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/run/search.h"

namespace redlin {

struct Finding {
  Trial trial;
  std::optional<Failed> failed;  // Absent for a breakdown or an objection.
  std::string kind;
  std::vector<std::string> commands;
  std::vector<std::string_view> not_ruled_out;  // As in an Explanation.
  std::string path;                             // Once it is saved.
  std::string log_path;                         // Likewise, if there is a log.
  std::uint32_t fruitless_runs = 0;  // Of its program by itself, if none of them failed in this way.

  [[nodiscard]] std::string identity() const { return identity_of(kind, commands); }
  [[nodiscard]] const History& history() const { return trial.recording.history; }
  // The server has crashed, hung or lost its mind, so other rounds fail too.
  [[nodiscard]] bool broke_server() const;
};

// With neither, the trial has passed, or is void.
struct Ruling {
  std::optional<Finding> finding;  // It has taken the trial over.
  std::string undecided_because;
};
Ruling judge(Trial& trial, const CheckOptions& options);

// Writes the history, and the log, under a new name in the folder. Throws OutputError.
void save(Finding& finding, const std::string& folder);
void remove_files(const std::string& path, const std::string& log_path);

// Explains it in full.
Anomaly describe(const Finding& finding, const CheckOptions& options, const ReplayCommand& replay_command);

// Names the target in the report, with what it lacks.
void introduce(const TargetInfo& target, const CheckOptions& options, Report& report);

}  // namespace redlin
