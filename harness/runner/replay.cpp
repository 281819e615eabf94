#include "harness/runner/replay.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/client/interrupt.h"
#include "harness/client/scheduler.h"
#include "harness/report/progress_line.h"
#include "harness/runner/check_files.h"
#include "harness/runner/command_guard.h"
#include "harness/runner/replayed_recording.h"
#include "harness/runner/run_statistics.h"
#include "harness/triage/judge.h"
#include "harness/triage/saving.h"
#include "histories/format/history_file.h"
#include "histories/workload/key_prefix.h"
#include "histories/workload/recorded_program.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// A script that writes and then loops for ever cannot be killed, so it is tried on the model before a shared
// server.
std::string why_model_gives_up(Program program) {
  program.faults.clear();
  try {
    play_program(*open_target({.targets = {"model"}}), std::move(program), 0);
  } catch (const std::runtime_error& error) {
    return fmt::format("its scripts may be unsafe on a shared server, since {}", error.what());
  }
  return {};
}

// Empty if the program can be played.
std::string why_not_playable(const Program& program, const Requirements& requirements,
                             const TargetInfo& target) {
  if (std::ranges::count(program.faults, ServerFault::Kind::move, &ServerFault::kind) > 0 &&
      !target.is_own_cluster)
    return "it moves a slot, which needs --spawn-cluster";
  if (requirements.exclusive() && !target.capabilities.exclusive &&
      !(target.is_own_cluster && !program.faults.empty())) {
    return fmt::format(
        "it reaches beyond its own keys ({}), which is allowed only on the engine or with --spawn",
        printable(requirements.exclusive_because, show_width));
  }
  if (!program.faults.empty() && !target.has_process)
    return "it kills or pauses the server, which needs --spawn";
  if (!target.capabilities.has_databases() && requirements.databases.size() > 1)
    return "it needs a second database";
  if (command_count(program) == 0) return "its program is empty";
  if (std::string reason = why_not_sendable(program, target); !reason.empty()) return reason;
  return requirements.runs_foreign_scripts && !target.capabilities.exclusive ? why_model_gives_up(program)
                                                                             : "";
}

class Replayer {
 public:
  Replayer(Target& target, const ReplayOptions& options) : target_(target), options_(options) {}

  Input replay_file(const std::string& path);
  Report finish();

 private:
  [[nodiscard]] std::pair<Program, Requirements> on_fresh_keys(const Program& saved) const;
  void play_repeatedly(const Program& program, const Header& header, Input& input);
  void keep(FailedRound& failure, const Reproduction& reproduction);

  Target& target_;
  const ReplayOptions& options_;
  Report report_;
  RunStatistics statistics_;
  std::set<std::string> left_out_;
  bool target_gone_ = false;
};

Input Replayer::replay_file(const std::string& path) {
  Input input{.path = path, .outcome = Outcome::undecided, .message = "not replayed: "};
  if (interrupted() || target_gone_) {
    input.message += target_gone_ ? "the server is gone" : "interrupted";
    return input;
  }
  try {
    History saved = read_history(path);
    if (saved.header.version >= 2 && !saved.program) {
      RecordingChanges changes = adapt_for_replay(saved, target_.info());
      if (!changes.lacking_digest.empty()) {
        input.message += "it lacks the text of the script " + show_word(changes.lacking_digest, 40);
        return input;
      }
      left_out_.merge(changes.left_out);
    }
    // Without a saved program, the pauses come from the file's times.
    if (const TimestampUnit* unit = saved.program ? nullptr : suspected_time_unit(saved))
      throw missing_time_unit(path, *unit, "the pauses of a replay depend");
    const Program program = program_of(saved);
    const auto [fresh, requirements] = on_fresh_keys(program);
    if (const std::string reason = why_not_playable(fresh, requirements, target_.info()); !reason.empty()) {
      input.message += reason;
    } else {
      play_repeatedly(program, saved.header, input);
    }
  } catch (const InputError& error) {
    input = {path, Outcome::error, error.what()};
  }
  return input;
}

// A file with no prefix may have scripts that name keys themselves, which a prefix would miss. So a server
// that can be flushed runs it unchanged.
std::pair<Program, Requirements> Replayer::on_fresh_keys(const Program& saved) const {
  const bool as_it_is = saved.key_prefix.empty() && target_.info().capabilities.exclusive;
  Program program = as_it_is ? saved : with_key_prefix(saved, target_.fresh_prefix());
  Requirements requirements = requirements_of(program);
  if (as_it_is && !requirements.exclusive()) requirements.exclusive_because = "keys with no prefix";
  return {std::move(program), std::move(requirements)};
}

void Replayer::play_repeatedly(const Program& program, const Header& header, Input& input) {
  const std::uint32_t runs = options_.runs.value_or(runs_to_reproduce(program));
  const std::uint64_t first_seed = options_.seed.value_or(header.seed.value_or(0));
  const std::int64_t deadline_ns = monotonic_ns() + options_.time.count();
  Reproduction reproduction;
  RunStatistics statistics;
  std::optional<FailedRound> worst;
  std::string undecided_because;
  bool ran_whole = false;
  for (std::uint32_t run = 0;
       run < runs && !interrupted() && !target_gone_ && (run == 0 || monotonic_ns() < deadline_ns); ++run) {
    if (run > 0 && run % runs_per_connection == 0) target_.recover();
    auto [fresh, requirements] = on_fresh_keys(program);
    requirements.durability = options_.durability.value_or(header.durability);
    RoundResult result{play_program(target_, std::move(fresh), std::move(requirements), first_seed + run)};
    const RunStatistics counted = RunStatistics::of(result.recording);
    statistics += counted;
    if (!result.recording.void_because.empty()) continue;
    // A refusal with the code ERR is a limit that the program itself hits, so no other run would do better.
    ran_whole |= counted.counts[RunStatistics::refusals] == 0 || counted.first_refusal == "ERR";
    RoundVerdict verdict = judge(result, options_.check, options_.allow);
    ++reproduction.runs;
    if (!verdict.undecided_because.empty()) undecided_because = std::move(verdict.undecided_because);
    if (!verdict.failure) continue;
    ++reproduction.failures;
    if (verdict.failure->leaves_doubt)
      undecided_because = "not all that follows an allowed anomaly could be judged";
    target_gone_ = !target_.recover();
    const bool broke_server = verdict.failure->broke_server();
    // Show a failure that is not allowed, and if possible of the kind that the file was saved for.
    const auto rank = [&](const FailedRound& each) {
      return std::tuple(each.allowed, each.kind != header.anomaly, severity_rank(each.kind));
    };
    if (!worst || rank(*verdict.failure) < rank(*worst)) worst = std::move(verdict.failure);
    if (broke_server && !target_.info().has_process) break;
  }
  if (undecided_because.empty())
    undecided_because = interrupted() ? "interrupted" : statistics.why_too_little();
  if (undecided_because.empty() && !ran_whole)
    undecided_because =
        fmt::format("the server refused a command in every run, as with {}", statistics.first_refusal);
  statistics_ += statistics;
  input = {input.path, Outcome::pass, "", statistics.operations, reproduction};
  if (worst) {
    input.outcome = Outcome::anomaly;
    input.message = worst->kind;
    keep(*worst, reproduction);
  }
  if (!undecided_because.empty() && (!worst || worst->allowed)) {
    input.outcome = Outcome::undecided;
    input.message = undecided_because;
  }
}

void Replayer::keep(FailedRound& failure, const Reproduction& reproduction) {
  if (Anomaly* known = report_.find(failure.cause())) {
    ++known->occurrences;
    return;
  }
  if (!failure.allowed)
    try_to_write(report_, options_.out_folder, [&] { save(failure, options_.out_folder); });
  Anomaly anomaly = describe(failure, options_.check, options_.replay_command);
  anomaly.reproduction = reproduction;
  report_.add(std::move(anomaly));
}

Report Replayer::finish() {
  introduce(target_.info(), options_.check, report_);
  report_.left_out.assign(left_out_.begin(), left_out_.end());
  statistics_.add_to(report_);
  report_.interrupted = interrupted();
  return std::move(report_);
}

}  // namespace

Report replay(Target& target, std::span<const std::string> paths, const ReplayOptions& options) {
  const std::int64_t start_ns = monotonic_ns();
  const ProgressLine progress;
  Replayer replayer(target, options);
  std::vector<Input> inputs;
  for (const std::string& path : paths) {
    progress.show(fmt::format("replaying {} of {}: {}", inputs.size() + 1, paths.size(), printable(path)));
    inputs.push_back(replayer.replay_file(path));
  }
  Report report = replayer.finish();
  report.inputs.insert(report.inputs.begin(), inputs.begin(), inputs.end());
  report.seconds = static_cast<double>(monotonic_ns() - start_ns) / second_ns;
  return report;
}

}  // namespace redlin
