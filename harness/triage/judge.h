// Judges a round that has been run, saves it if it failed, and describes it for the report.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/report/allow.h"
#include "harness/report/report.h"
#include "harness/report/shell_command.h"
#include "harness/targets/target.h"

namespace redlin {

struct RoundResult {
  Recording recording;
  // What the round's own code found wrong, such as a failed assertion. It counts unless the history has an
  // anomaly that is not allowed.
  std::optional<Anomaly> assertion_failure;
};

struct FailedRound {
  RoundResult result;
  std::optional<Explanation> explanation;  // Absent if the server broke down, or an assertion failed.
  std::string kind;
  std::vector<std::string> commands;
  bool is_generalized = false;  // Experiments, and not the explanation, have named its commands.
  std::vector<std::string> also_through;
  std::string remark;  // For the end of its sentence.

  bool allowed = false;       // By the allow file.
  bool leaves_doubt = false;  // It is allowed, and not all that follows it could be judged.
  bool known = false;         // The baseline has it too.
  bool is_too_rare = false;   // To tell whether the baseline has it.
  std::optional<Reproduction> reproduction;
  std::optional<Reproduction> on_baseline;
  std::uint32_t runs_per_failure = 1;
  std::uint32_t failed_reproductions = 0;  // How often it was run again, if it never failed again.

  std::string path;      // Once it is saved.
  std::string log_path;  // Likewise, if there is a log.

  [[nodiscard]] std::string identity() const { return identity_of(kind, commands); }
  [[nodiscard]] Cause cause() const { return {kind, commands, known}; }
  [[nodiscard]] bool is_excused() const { return allowed || known; }
  [[nodiscard]] const History& history() const { return result.recording.history; }
  [[nodiscard]] std::uint64_t seed() const { return history().header.seed.value_or(0); }
  // The server has crashed or hung, so other rounds fail too.
  [[nodiscard]] bool stopped_server() const {
    return kind == kinds::server_crash || kind == kinds::server_hang;
  }
  // That, or it has closed a connection or sent garbage.
  [[nodiscard]] bool broke_server() const;
  // Whether two clients of its program send at once. False if it has no program.
  [[nodiscard]] bool races() const;
};

// If both are empty, the round has passed, or its recording is unusable.
struct RoundVerdict {
  std::optional<FailedRound> failure;  // Holds the round's result, which is moved from.
  std::string undecided_because;
  std::optional<StuckPoint> stuck;
};

// Checks the round, and explains its violation. The failure is an allowed one only if no other shows.
RoundVerdict judge(RoundResult& result, const CheckOptions& options, const AllowList& allow = {});

// Writes the history, and the log, under a new name in the folder. Throws OutputError.
void save(FailedRound& failure, const std::string& folder);
void remove_files(const std::string& path, const std::string& log_path);

// Its entry in a report, with the timeline.
Anomaly describe(const FailedRound& failure, const CheckOptions& options,
                 const ReplayCommand& replay_command);

// Names the target in the report, with what it lacks.
void introduce(const TargetInfo& target, const CheckOptions& options, Report& report);

}  // namespace redlin
