#include "harness/triage/findings.h"

#include <algorithm>

#include "harness/triage/saving.h"
#include "histories/format/history_file.h"

namespace redlin {
namespace {

constexpr unsigned undecided_saved_max = 3;
constexpr std::size_t reasons_listed_max = 20;

// Whether an entry is likely another case of this cause: it has the same commands and more, or no experiment
// has named it.
bool may_be_case_of(const Anomaly& entry, const Anomaly& cause) {
  if (&entry == &cause || !cause.is_generalized || cause.kind != entry.kind || cause.known != entry.known ||
      cause.fails_run() != entry.fails_run() || !std::ranges::includes(entry.commands, cause.commands))
    return false;
  // Breakdowns that were not traced may have any cause.
  if (!entry.is_generalized) return !entry.commands.empty();
  return !cause.commands.empty() && find_kind(entry.kind)->family == AnomalyFamily::specific;
}

}  // namespace

void Findings::save_round(FailedRound& round) {
  if (folder_ != nullptr) try_to_write(report_, *folder_, [&] { save(round, *folder_); });
}

void Findings::list(FailedRound cause, const FailedRound& round) {
  Header& header = cause.result.recording.history.header;
  header.title = cause.identity();
  header.anomaly = cause.kind;
  // The round's file goes only when the new one is on disk, or is not wanted.
  const auto write = [&] {
    const bool reuses_file = cause.kind == round.kind && !round.path.empty() && round.log_path.empty();
    if (!reuses_file) return save(cause, *folder_);
    replace_file(round.path, format_history(cause.history()));
    cause.path = round.path;
  };
  if (folder_ != nullptr && !cause.is_excused() && !try_to_write(report_, *folder_, write)) {
    cause.path = round.path;
    cause.log_path = round.log_path;
  }
  if (cause.path != round.path) remove_files(round.path, round.log_path);

  Anomaly anomaly = describe(cause, check_, replay_command_);
  anomaly.seed = seed_;
  anomaly.allowed_because = allow_.reason_for(anomaly.kind, anomaly.commands, anomaly.is_generalized);
  const Anomaly* earlier = report_.find(anomaly.cause());
  const auto [earlier_path, earlier_log] =
      earlier != nullptr ? std::pair(earlier->history, earlier->log) : std::pair<std::string, std::string>();
  if (report_.add(std::move(anomaly))) {
    remove_files(earlier_path, earlier_log);
  } else {
    remove_files(cause.path, cause.log_path);
  }
}

void Findings::count(const Cause& cause, std::uint64_t failures, std::span<const std::string> commands) {
  Anomaly* anomaly = report_.find(cause);
  if (anomaly == nullptr) return;
  anomaly->occurrences += failures;
  add_also_through(anomaly->also_through, anomaly->commands, commands);
}

void Findings::add_undecided(const History& history, const std::string& reason,
                             const std::optional<StuckPoint>& stuck) {
  report_.count_undecided(report_.undecided.size() < reasons_listed_max ? reason : "other reasons");
  if (folder_ == nullptr || undecided_saved_++ >= undecided_saved_max) return;
  try_to_write(report_, *folder_, [&] {
    const std::string path = write_new_file(*folder_ + "/undecided.jsonl", format_history(history));
    report_.inputs.push_back(
        {path, Outcome::undecided, reason, history.operations.size(), std::nullopt, stuck});
  });
}

// A rare race may never come again for experiments, and the time may end before them. This changes the list,
// but never the outcome.
void Findings::fold_unexplained() {
  auto& entries = report_.anomalies;
  for (auto entry = entries.begin(); entry != entries.end();) {
    const auto cause =
        std::ranges::find_if(entries, [&](const Anomaly& each) { return may_be_case_of(*entry, each); });
    if (cause == entries.end()) {
      ++entry;
      continue;
    }
    count(cause->cause(), entry->occurrences, entry->commands);
    add_also_through(cause->also_through, cause->commands, entry->also_through);
    remove_files(entry->history, entry->log);
    entry = entries.erase(entry);
  }
}

Report Findings::take_report() {
  fold_unexplained();
  return std::move(report_);
}

}  // namespace redlin
