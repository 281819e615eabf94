#include "harness/runner/scenario/rounds.h"

#include <algorithm>
#include <mutex>

#include "explore/trace_builder.h"
#include "explore/explore.h"
#include "harness/runner/scenario/scenario_run.h"
#include "lua/sandbox.h"

namespace redlin::scenario {
namespace {

// Waits take real time, so random paths keep them short.
constexpr std::int64_t random_horizon_ms = 1000;
constexpr Budget first_exploration{.time = std::chrono::seconds(2), .states = 300'000};
constexpr std::size_t remembered_states_max = 50'000;

Plan plan_of(World& world, const Path& path) {
  Plan plan{.circumstances = chronicle_of(world, path).circumstances};
  for (const Edge& edge : path) {
    const Move& move = edge.move;
    plan.cues.push_back({move.kind, move.task, static_cast<std::uint32_t>(move.wait_ms),
                         move.kind == Move::Kind::send && !move.effect->reply});
  }
  return plan;
}

class Planner {
 public:
  Planner(Source source, const Bounds& bounds) : source_(std::move(source)), bounds_(bounds) {
    bounds_.horizon_ms = bounds.horizon_ms.value_or(failure_horizon_ms);
    World world(source_, bounds_);
    Exploration exploration = explore(world, first_exploration);
    if (exploration.failure) first_ = plan_of(world, *exploration.failure);
    untested_ = std::move(exploration.untested);
    bounds_.horizon_ms = std::min(*bounds_.horizon_ms, random_horizon_ms);
  }

  [[nodiscard]] const std::set<std::string>& untested() const { return untested_; }

  Plan plan(std::uint64_t number, std::uint64_t seed) {
    if (number == 0 && first_) return *first_;
    const std::scoped_lock lock(mutex_);
    if (number % 2 == 1 || !model_can_play_) return {};
    try {
      if (!world_ || world_->servers().size() + world_->behaviours().size() > remembered_states_max) {
        start_ = world_.emplace(source_, bounds_).start();
      }
      return plan_of(*world_, random_path(*world_, start_, seed));
    } catch (const model::Unjudgeable&) {
      model_can_play_ = false;  // The rounds that race will meet the same, and say why.
    } catch (const ScriptLimitReached&) {
      model_can_play_ = false;
    }
    return {};
  }

 private:
  Source source_;
  Bounds bounds_;
  std::optional<Plan> first_;
  std::set<std::string> untested_;
  std::mutex mutex_;  // Guards all below.
  std::optional<World> world_;
  State start_{0};
  bool model_can_play_ = true;
};

}  // namespace

Report run_scenario(const Source& source, Bounds bounds, Target& target, const SearchOptions& options) {
  // Paths only guide, so an open dialect may as well be one that never branches.
  if (const auto& dialect = dialect_of(target.info().server); dialect.releases != release::all)
    bounds.dialect = &dialect;
  Planner planner(source, bounds);
  Company company(source, bounds.requests_max);
  const RoundSource rounds{.plan = [&](std::uint64_t number, std::uint64_t seed) {
    auto plan = planner.plan(number, seed);
    const bool waits = std::ranges::any_of(plan.cues, [](const Cue& cue) { return cue.wait_ms > 0; });
    return PlannedRound{.alone = target.info().capabilities.exclusive,
                        .waits = waits,
                        .play = [&company, plan = std::move(plan), seed, &target] {
                          return company.perform(plan, seed, target);
                        }};
  }};
  Report report = search(target, rounds, options);
  report.left_out.clear();  // That list is of what would be generated.
  for (const std::string& reason : planner.untested()) report.count_undecided(reason);
  return report;
}

}  // namespace redlin::scenario
