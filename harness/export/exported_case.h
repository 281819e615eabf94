// harness/export turns a history with an anomaly into a reproducer that needs no redlin. It touches no
// server.
//
// A reproducer has no checker, so it looks for replies that were proved wrong beforehand. The proof is the
// checker's verdict on the reproducer's own schedule, with only those replies known and all others left free.
// It can therefore miss a fault that takes another form, but it cannot blame a correct server.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "checker/explain/explain.h"
#include "harness/export/schedule.h"
#include "histories/workload/requirements.h"

namespace redlin::exporting {

// Its message says why, and what to do instead.
struct NotExportable : std::runtime_error {
  using runtime_error::runtime_error;
};

struct ExportedCase {
  std::string title;
  std::string sentence;
  History history;  // Operations in the order of the file, with the times of the schedule.
  StepSequence schedule;
  // The operation with the wrong reply. None if the fault is a crash, a hang, a closed connection or garbage.
  std::optional<OperationIndex> culprit;
  std::vector<Reply> allowed;  // Some replies that Redis may give in its place.
  Requirements requirements;
  bool timed = false;            // A run proves nothing unless it keeps to the schedule's times.
  bool races = false;            // As has_race().
  bool names_databases = false;  // So it must start in database 0.
  bool uses_functions = false;   // So the server must have none of its own.
  bool one_release = false;      // The replies are wrong for the recorded server's release, but not for all.
  // The proof takes it that no proxy runs commands after it has closed a connection.
  bool needs_direct = false;
  // By client: whether it gets pushes. Which of its values answers which command then depends on those
  // before, so a run counts only if this client gets all that it did in the history.
  std::vector<bool> listeners;
  CheckOptions proof;  // How the schedule was judged.

  // The part of an argument after the key prefix, if it is one that moves to fresh keys.
  [[nodiscard]] std::optional<std::string> key_at(const Command& command, std::size_t position) const;
};

// `explanation` is null for a history that was saved because the server broke down. Throws NotExportable.
ExportedCase make_case(const History& history, const Explanation* explanation, const CheckOptions& options);

// Judges the history first. Throws NotExportable.
ExportedCase make_case(const History& history, const CheckOptions& options);

// Replies that no correct server gives together in one run, by operation.
using WrongReplies = std::vector<std::pair<OperationIndex, Reply>>;

// The fewest recorded replies that prove the fault. For a race there may be more such sets, as the same wrong
// reply can come to another copy of the culprit. Takes a bounded number of the checker's steps.
std::vector<WrongReplies> wrong_replies_of(const ExportedCase& exported);

}  // namespace redlin::exporting
