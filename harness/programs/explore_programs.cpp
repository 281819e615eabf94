#include "harness/programs/explore_programs.h"

#include "harness/client/interrupt.h"
#include "harness/programs/following_policy.h"
#include "harness/programs/program_driver.h"
#include "harness/programs/sampling_policy.h"
#include "harness/runner/scenario/exploration_report.h"

namespace redlin::programs {
namespace {

ProgramSchedule schedule_of(scenario::TransitionSystem& system, const scenario::EdgePath& path) {
  ProgramSchedule schedule;
  scenario::ScenarioState state = system.start();
  for (const auto& [move, next] : path) {
    ProgramStep step{.kind = move.kind, .sender = {move.task}, .wait_ms = move.wait_ms};
    if (step.is_request()) {
      const scenario::TaskRequest& request = system.client_states()[state.node(move.task)].request;
      step.sender.connection = request.connection;
      step.command_name = name_in_schedule(request.command);
      step.outcome = move.effect != nullptr ? move.effect->outcome : 0;
    }
    if (step.kind == ProgramStep::Kind::wait && !schedule.steps.empty() &&
        schedule.steps.back().kind == step.kind) {
      schedule.steps.back().wait_ms += step.wait_ms;
    } else {
      schedule.steps.push_back(std::move(step));
    }
    state = next;
  }
  return schedule;
}

void confirm_requests(ProgramDriver& driver, scenario::Exploration& exploration) {
  try {
    driver.confirm_requests();
  } catch (const model::Unjudgeable& unjudgeable) {
    exploration.incompleteness.insert(unjudgeable.reason);
    exploration.is_abandoned = true;
  } catch (const ScriptLimitReached& limit) {
    exploration.incompleteness.insert(limit.what());
  }
}

}  // namespace

Report explore_programs(Executor& executor, const ProgramRunOptions& options, const Explore& explore,
                        bool may_poll, std::int64_t sampling_ns) {
  scenario::Bounds bounds = options.bounds;
  bounds.every_order = false;
  bounds.fewest_switches = true;
  const auto owned_driver = std::make_shared<ProgramDriver>(
      executor.programs(),
      SessionLimits{bounds.dialect, executor.programs().patience_ns, options.deadline_ns}, may_poll);
  ProgramDriver& driver = *owned_driver;
  // A library may sleep for seconds before it reconnects, so cuts come last, and those sleeps side by side.
  bounds.cuts_connections = false;
  auto owned_system = std::make_unique<scenario::TransitionSystem>(owned_driver, bounds);
  scenario::Exploration exploration = explore(*owned_system);
  if (bounds.crashes > 0 && !exploration.failure && !exploration.is_abandoned && !interrupted() &&
      monotonic_ns() < options.deadline_ns) {
    driver.try_cuts_ahead();
    bounds.cuts_connections = true;
    owned_system = std::make_unique<scenario::TransitionSystem>(owned_driver, bounds);
    exploration = explore(*owned_system);
  }
  scenario::TransitionSystem& system = *owned_system;
  if (!exploration.failure && exploration.incompleteness.empty()) confirm_requests(driver, exploration);
  driver.stop();

  // Programs that share more than the server, such as a file, act otherwise when they run together.
  std::optional<Execution> together;
  if (exploration.failure) {
    FollowingPolicy policy(schedule_of(system, *exploration.failure));
    together = executor.execute(policy, options.deadline_ns);
  } else if (exploration.incompleteness.empty()) {
    SamplingPolicy policy({.seed = options.seed, .holds_back = false}, 0, {});
    together = executor.execute(policy, options.deadline_ns);
  }
  if (together && !together->undecided.empty()) exploration.incompleteness.insert(together->undecided);
  if (exploration.failure && !together->failure && !together->is_cut_short) {
    exploration.is_abandoned = true;
    exploration.incompleteness.insert(
        system.judge(exploration.failure->empty() ? system.start() : exploration.failure->back().state)
            ->sentence +
        " in one order, but not when the programs ran together in it; do they use a file, a clock or a "
        "sleep?");
  }

  Report report;
  if (together && together->failure) {
    add_program_failure(report, *std::move(together), options);
  } else if (exploration.is_abandoned) {
    ProgramRunOptions sampling = options;
    sampling.deadline_ns = std::min(options.deadline_ns, monotonic_ns() + sampling_ns);
    report = sample_schedules(executor, sampling);
  }
  report.count("states", exploration.progress.states);
  report.count("starts", driver.starts());
  report.operations = exploration.progress.moves;
  if (!report.anomalies.empty()) return report;
  for (const std::string& reason : exploration.incompleteness) report.count_undecided(reason);
  report.conclusion =
      "The programs pass in " + scenario::bounds_of_proof(system) +
      " It assumes that a program acts only on its replies" +
      (driver.has_seen_tokens() ? ", and only compares its random tokens for equality." : ".") +
      " An unordered reply came in two orders.";
  return report;
}

}  // namespace redlin::programs
