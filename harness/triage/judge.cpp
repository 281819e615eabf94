#include "harness/triage/judge.h"

#include <fmt/core.h>

#include <cstdio>

#include "harness/client/scheduler.h"
#include "harness/export/reproducers.h"
#include "harness/triage/past_allowed.h"
#include "harness/triage/stuck_point.h"
#include "histories/format/history_file.h"
#include "histories/workload/requirements.h"
#include "protocol/command_table.h"
#include "protocol/stall.h"

namespace redlin {

namespace {

// Looking past an allowed violation takes another check. After a few, a fresh round is cheaper.
constexpr std::size_t violations_per_round_max = 4;

// A search's budget is on the wall clock, so one that was hardly given the processor gets another try.
RedisVerdict check_despite_stalls(const History& history, const CheckOptions& options) {
  const std::int64_t start_ns = monotonic_ns();
  const StallWatch watch;
  RedisVerdict verdict = check_history(history, options);
  const bool stalled = std::holds_alternative<checker::Undecided>(verdict) &&
                       monotonic_ns() - start_ns >= options.search.time.count() &&
                       watch.was_stalled(options.search.time);
  if (stalled) return check_history(history, options);
  return verdict;
}

}  // namespace

bool FailedRound::broke_server() const {
  return stopped_server() || kind == kinds::connection_closed || kind == kinds::protocol_error;
}

bool FailedRound::races() const { return history().program && requirements_of(*history().program).races; }

RoundVerdict judge(RoundResult& result, const CheckOptions& options, const AllowList& allow) {
  Recording& recording = result.recording;
  if (!recording.void_because.empty()) return {};
  FailedRound failure;
  // The checker goes first on a difference between engine and model, as it can say what the fault is.
  if (!recording.server_failure || recording.server_failure->kind == kinds::engine_mismatch) {
    CheckProgress progress;
    RedisVerdict verdict =
        check_despite_stalls(recording.history, {options.search, options.dialect, &progress});
    if (auto* failed = std::get_if<RedisViolation>(&verdict)) {
      Violations found =
          explain_past_allowed(recording.history, *failed, allow, options, violations_per_round_max);
      failure.explanation = std::move(found.unlisted);
      if (!failure.explanation && !result.assertion_failure) {
        failure.explanation = std::move(found.allowed.front());
        failure.leaves_doubt = !found.undecided_because.empty();
      }
    } else if (!recording.server_failure && !result.assertion_failure) {
      const auto* undecided = std::get_if<checker::Undecided>(&verdict);
      if (undecided == nullptr) return {};
      return {.undecided_because = undecided->reason,
              .stuck = StuckPointFinder(recording.history, progress).find()};
    }
  }
  if (failure.explanation) {
    failure.kind = failure.explanation->kind;
    failure.commands = failure.explanation->commands;
  } else if (recording.server_failure) {
    failure.kind = recording.server_failure->kind;
    const std::int64_t last_ns =
        recording.history.operations.empty() ? 0 : recording.history.operations.back().call_ns;
    recording.history.events.push_back(
        {Event::Kind::note, last_ns, last_ns, {}, recording.server_failure->sentence});
  } else {
    failure.kind = result.assertion_failure->kind;
    failure.commands = result.assertion_failure->commands;
  }
  failure.allowed = allow.allows(failure.kind, failure.commands);
  recording.history.header.anomaly = failure.kind;
  recording.history.header.title = failure.identity();
  failure.result = std::move(result);
  return {.failure = std::move(failure)};
}

void save(FailedRound& failure, const std::string& folder) {
  constexpr std::string_view extension = ".jsonl";
  failure.path = write_new_file(fmt::format("{}/{}{}", folder, failure.kind, extension),
                                format_history(failure.history()));
  if (const auto& server_failure = failure.result.recording.server_failure;
      server_failure && !server_failure->log.empty()) {
    failure.log_path = write_new_file(failure.path.substr(0, failure.path.size() - extension.size()) + ".log",
                                      server_failure->log);
  }
}

void remove_files(const std::string& path, const std::string& log_path) {
  if (!path.empty()) std::remove(path.c_str());
  if (!log_path.empty()) std::remove(log_path.c_str());
}

Anomaly describe(const FailedRound& failure, const CheckOptions& options,
                 const ReplayCommand& replay_command) {
  const History& history = failure.history();
  Anomaly anomaly;
  if (failure.explanation) {
    anomaly = make_anomaly(history, *failure.explanation, options);
  } else if (const auto& server_failure = failure.result.recording.server_failure) {
    anomaly = make_anomaly(server_failure->kind, server_failure->sentence, history);
  } else {
    anomaly = *failure.result.assertion_failure;
  }
  anomaly.kind = failure.kind;
  anomaly.commands = failure.commands;
  anomaly.is_generalized = failure.is_generalized;
  anomaly.also_through = failure.also_through;
  if (!failure.remark.empty()) anomaly.sentence += " " + failure.remark;
  anomaly.known = failure.known;
  anomaly.on_baseline = failure.on_baseline;
  anomaly.reproduction = failure.reproduction;
  if (failure.failed_reproductions > 0) anomaly.reproduction = {.runs = failure.failed_reproductions};
  anomaly.history = failure.path;
  anomaly.log = failure.log_path;
  // A replay knows nothing of the code whose assertion failed.
  const bool replayable = failure.explanation || failure.result.recording.server_failure;
  if (replayable && !failure.path.empty()) {
    anomaly.replay = replay_command.of(failure.path);
    anomaly.steps =
        exporting::short_steps(history, failure.explanation ? &*failure.explanation : nullptr, options);
  }
  return anomaly;
}

void introduce(const TargetInfo& target, const CheckOptions& options, Report& report) {
  report.target = target.name;
  report.server = target.server;
  report.dialect = (options.dialect != nullptr ? *options.dialect : dialect_of(target.server)).name;
  report.left_out = left_out(target.capabilities);
  // A command that this release never had is no gap in the test.
  std::erase_if(report.left_out, [&](std::string_view name) {
    const auto spec = std::ranges::find(command_table(), name, &CommandSpec::name);
    return spec != command_table().end() &&
           dialect_of(target.server).holds_on(spec->releases) == Tristate::no;
  });
  if (target.capabilities.cluster) report.left_out.emplace_back("other databases (a cluster has one)");
  if (target.capabilities.exclusive) return;
  report.left_out.emplace_back(target.has_process
                                   ? "commands on a whole database or server (they need one empty node)"
                                   : "commands on a whole database or server (they need --spawn)");
}

}  // namespace redlin
