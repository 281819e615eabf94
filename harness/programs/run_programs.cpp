#include "harness/programs/run_programs.h"

#include <fmt/core.h>

#include "harness/client/interrupt.h"
#include "harness/programs/following_policy.h"
#include "harness/programs/running_program.h"
#include "harness/programs/sampling_policy.h"
#include "harness/programs/shrink_schedule.h"
#include "harness/report/progress_line.h"
#include "harness/report/shell_command.h"
#include "harness/report/wording.h"
#include "harness/runner/scenario/exploration_report.h"
#include "harness/runner/scenario/run_scenario.h"
#include "harness/triage/saving.h"
#include "histories/format/history_file.h"
#include "protocol/text.h"

namespace redlin::programs {
namespace {

std::string sentence_of(const Execution& execution) {
  const auto& [program, how, output, has_connected] = *execution.failure;
  std::string sentence = fmt::format("{} {}", program.title(), how);
  sentence[0] = to_upper(sentence)[0];
  const std::size_t switches = execution.schedule.switches();
  if (!has_connected) {
    sentence += ", and never connected.";
  } else if (switches + execution.schedule.faults() == 0) {
    sentence += ", with no switch between connections, so no race is needed.";
  } else {
    sentence += fmt::format(", after {} switch{} between connections.", switches, switches == 1 ? "" : "es");
  }
  return sentence + execution.circumstances;
}

}  // namespace

void add_program_failure(Report& report, Execution execution, const ProgramRunOptions& options) {
  History& history = execution.history;
  history.header.title = sentence_of(execution);
  history.header.anomaly = kinds::program_failed;
  const auto lane = std::ranges::find(history.clients, execution.failure->program.name);
  Anomaly anomaly = scenario::anomaly_of(kinds::program_failed, history.header.title, history,
                                         lane - history.clients.begin(), nullptr);
  for (auto& operation : anomaly.timeline.operations) {
    if (is_word(operation.label.substr(0, operation.label.find(' ')), "HELLO"))
      operation.role = checker::Timeline::Role::context;
  }
  anomaly.output = last_lines(execution.failure->output);
  try_to_write(report, options.out_folder, [&] {
    const std::string stem = fmt::format("{}/{}", options.out_folder, kinds::program_failed);
    if (!history.operations.empty())
      anomaly.history = write_new_file(stem + ".jsonl", format_history(history));
    if (anomaly.output.size() + 1 < execution.failure->output.size())
      anomaly.log = write_new_file(stem + ".log", execution.failure->output);
    anomaly.replay = options.run_command + " --follow " +
                     shell_word(write_new_file(stem + ".schedule", format_schedule(execution.schedule)));
  });
  report.add(std::move(anomaly));
}

Report sample_schedules(Executor& executor, const ProgramRunOptions& options) {
  const SamplingOptions sampling{options.seed, options.bounds.crashes,
                                 options.bounds.horizon_ms.value_or(scenario::failure_horizon_ms)};
  Report report{.seed = options.seed};
  SlowWorkProgress progress;
  ScheduleShape shape;
  std::uint64_t passed = 0;
  std::int64_t shortest_ns = INT64_MAX;
  std::int64_t longest_ns = 0;
  for (std::int64_t began_ns = monotonic_ns();; began_ns = monotonic_ns()) {
    if (passed > 0 && (passed == options.schedules || options.deadline_ns - began_ns < shortest_ns)) break;
    if (progress.is_due()) progress.show(fmt::format("{} schedules passed", with_commas(passed)));
    SamplingPolicy policy(sampling, passed, shape);
    // The last schedule gets time to end, as one that is cut short might have been a hang.
    const std::int64_t grace_end_ns = passed > 0 ? began_ns + (3 * longest_ns) + (3 * hold_ns_max) : 0;
    Execution execution = executor.execute(policy, std::max(options.deadline_ns, grace_end_ns));
    if (interrupted() && passed > 0) break;
    report.count("schedules", 1);
    report.count("switches", execution.schedule.switches());
    if (execution.failure) {
      const std::int64_t deadline_ns = std::min(options.deadline_ns, monotonic_ns() + options.shrink_time_ns);
      add_program_failure(report, shrink_schedule(executor, std::move(execution), deadline_ns), options);
      return report;
    }
    if (!execution.undecided.empty()) {
      report.count_undecided(execution.undecided);
      return report;
    }
    const auto count = [&](ProgramStep::Kind kind) {
      return std::ranges::count(execution.schedule.steps, kind, &ProgramStep::kind);
    };
    if (const auto stalls = count(ProgramStep::Kind::wait)) report.count("stalls", stalls);
    if (options.bounds.crashes > 0)
      report.count("crashes", execution.schedule.faults() - count(ProgramStep::Kind::wait));
    ++passed;
    shortest_ns = std::min(shortest_ns, monotonic_ns() - began_ns);
    longest_ns = std::max(longest_ns, monotonic_ns() - began_ns);
    if (execution.schedule.faults() == 0) shape = policy.shape();
  }
  report.conclusion = "No program failed under these schedules. They are a sample, and no proof.";
  return report;
}

Report follow_schedule(Executor& executor, const ProgramSchedule& schedule,
                       const ProgramRunOptions& options) {
  Report report;
  FollowingPolicy policy(schedule);
  Execution execution = executor.execute(policy, options.deadline_ns);
  report.count("schedules", 1);
  report.conclusion =
      policy.steps_followed() == schedule.steps.size()
          ? "No program failed, and each step of the schedule was followed."
          : fmt::format(
                "No program failed. They followed {} of the schedule's {} steps, and then sent other "
                "requests, which kept its order where they could.",
                policy.steps_followed(), schedule.steps.size());
  if (!execution.undecided.empty()) report.count_undecided(execution.undecided);
  if (execution.failure) add_program_failure(report, std::move(execution), options);
  return report;
}

}  // namespace redlin::programs
