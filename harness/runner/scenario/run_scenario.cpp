#include "harness/runner/scenario/run_scenario.h"

#include <algorithm>
#include <mutex>

#include "explore/explore.h"
#include "explore/trace_builder.h"
#include "harness/client/interrupt.h"
#include "harness/runner/scenario/scenario_round.h"
#include "lua/sandbox.h"
#include "protocol/text.h"

namespace redlin::scenario {
namespace {

// Waits take real time, so random paths keep them short.
constexpr std::int64_t random_horizon_ms = 1000;
constexpr std::size_t remembered_states_max = 50'000;

ScenarioSchedule plan_of(TransitionSystem& system, const EdgePath& path) {
  ScenarioSchedule plan{.circumstances = trace_of(system, path).circumstances};
  for (const Edge& edge : path) {
    const ScenarioMove& move = edge.move;
    plan.steps.push_back({move.kind, move.task, static_cast<std::uint32_t>(move.wait_ms),
                          move.kind == ScenarioMove::Kind::send && !move.effect->reply});
  }
  return plan;
}

class SchedulePlanner {
 public:
  SchedulePlanner(ScenarioFile source, const Bounds& bounds) : source_(std::move(source)), bounds_(bounds) {
    bounds_.horizon_ms = bounds.horizon_ms.value_or(failure_horizon_ms);
    TransitionSystem system(source_, bounds_);
    Exploration exploration =
        explore(system, {.time = std::chrono::seconds(2), .states = 300'000, .cancel = &interrupt_flag()});
    if (exploration.failure) first_ = plan_of(system, *exploration.failure);
    untested_ = std::move(exploration.untested);
    bounds_.horizon_ms = std::min(*bounds_.horizon_ms, random_horizon_ms);
  }

  [[nodiscard]] const std::set<std::string>& untested() const { return untested_; }

  ScenarioSchedule plan(std::uint64_t number, std::uint64_t seed) {
    if (number == 0 && first_) return *first_;
    const std::scoped_lock lock(mutex_);
    if (number % 2 == 1 || !model_can_play_) return {};
    try {
      if (!system_ || system_->servers().size() + system_->client_states().size() > remembered_states_max) {
        start_ = system_.emplace(source_, bounds_).start();
      }
      return plan_of(*system_, random_path(*system_, start_, seed));
    } catch (const model::Unjudgeable&) {
      model_can_play_ = false;  // The racing rounds will hit the same limit, and report it.
    } catch (const ScriptLimitReached&) {
      model_can_play_ = false;
    }
    return {};
  }

 private:
  ScenarioFile source_;
  Bounds bounds_;
  std::optional<ScenarioSchedule> first_;
  std::set<std::string> untested_;
  std::mutex mutex_;  // Guards all below.
  std::optional<TransitionSystem> system_;
  ScenarioState start_{0};
  bool model_can_play_ = true;
};

}  // namespace

Report run_scenario(const ScenarioFile& source, Bounds bounds, Target& target, const RunOptions& options) {
  // A path through the model only guides the clients. For an unknown server, the default dialect is kept, as
  // "any" would branch on every difference.
  if (const auto& dialect = dialect_of(target.info().server); dialect.releases != release::all)
    bounds.dialect = &dialect;
  SchedulePlanner planner(source, bounds);
  InterpreterPool interpreters(source, bounds.requests_max);
  const RoundSource rounds{.plan = [&](std::uint64_t number, std::uint64_t seed) {
    auto plan = planner.plan(number, seed);
    const bool waits =
        std::ranges::any_of(plan.steps, [](const ScheduleStep& step) { return step.wait_ms > 0; });
    return PlannedRound{.alone = target.info().capabilities.exclusive,
                        .waits = waits,
                        .play = [&interpreters, plan = std::move(plan), seed, &target] {
                          return interpreters.play(plan, seed, target);
                        }};
  }};
  Report report = run_rounds(target, rounds, options);
  report.left_out.clear();  // It lists the features left out of generated rounds.
  for (const std::string& reason : planner.untested()) report.count_undecided(reason);
  for (const std::string& name : interpreters.unreached()) {
    if (report.anomalies.empty())
      report.count_undecided("no round reached " + show_word(name) +
                             "; `redlin explore` tells whether any can");
  }
  return report;
}

}  // namespace redlin::scenario
