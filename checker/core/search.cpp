// The fast search tries the cheapest method for each verdict first: the witness search for a pass, projection
// onto one cell for a violation, and the complete frontier search for what is left.
#include <utility>

#include "checker/core/guided_search.h"
#include "checker/core/witness_search/pipeline_search.h"

namespace redlin::checker {
namespace {

constexpr std::uint32_t effort_max = 3;
// With more lost operations than this that have no `until`, strict_schedule() is tried first. Without it, a
// history with 1% of its replies lost takes over 15 times as long.
constexpr std::size_t endless_count_max = 32;
constexpr std::size_t lost_lifetime = 1000;
// The search that keeps pipelines whole runs first, unless the history is so short that any search settles
// it. It gets a longer turn, with or without pipelines, once the others have proved slow. Both are tries for
// each operation.
constexpr std::size_t pipelines_first_from = 32;
constexpr std::uint64_t first_pipeline_tries = 200;
constexpr std::uint64_t last_pipeline_tries = 5000;
constexpr std::size_t pipeline_tries_grow_to = 256;  // Operations.

// Finding no order proves nothing if some step could not list all its outcomes.
Verdict search_completely(const Strategy& strategy, Problem& problem, const Schedule& schedule,
                          Budget& budget) {
  problem.take_incompleteness();
  const auto result = strategy(problem, schedule, budget);
  if (auto incompleteness = problem.take_incompleteness(); incompleteness && result.culprit)
    return Undecided{std::move(*incompleteness)};
  WitnessReplay replay(problem, schedule, budget);
  return verdict_after_replay(result, replay);
}

class FastSearch {
 public:
  FastSearch(Problem& problem, const Options& options)
      : problem_(problem), reductions_(options.reductions), budget_(options), schedule_(problem.spans()) {}

  Verdict run() {
    if (schedule_.size() >= pipelines_first_from && has_pipelines(schedule_)) {
      if (auto verdict = find_witness_of_whole_pipelines(first_pipeline_tries)) return std::move(*verdict);
    }
    const auto strict = strict_schedule();
    if (auto verdict = guided_.find_witness(strict ? *strict : schedule_, 0)) return std::move(*verdict);
    auto verdict = frontier_search_with(modest_expansions);
    if (verdict && !std::holds_alternative<Undecided>(*verdict)) return std::move(*verdict);
    // A frontier search that finished has tried every order that the witness search could.
    if (!verdict) {
      auto searched = refutation() ? std::nullopt : find_witness_of_whole_pipelines(last_pipeline_tries);
      if (!searched && strict) searched = guided_.find_witness(*strict, effort_max);
      if (!searched) searched = guided_.find_witness(schedule_, effort_max);
      if (searched) return std::move(*searched);
    }
    if (auto refutation = guided_.refute_any_cell()) return std::move(*refutation);
    return verdict ? std::move(*verdict) : frontier_search_with(unlimited_expansions).value();
  }

  // A run() that gave up may have proved a violation, and failed only to order what came before it.
  [[nodiscard]] const std::optional<Violation>& refutation() const { return guided_.refutation(); }

 private:
  std::optional<Verdict> find_witness_of_whole_pipelines(std::uint64_t tries_for_each_operation) {
    if (!reductions_.witness_search || schedule_.size() >= replayed_alongside_from) return std::nullopt;
    const auto tries = tries_for_each_operation * std::min(schedule_.size(), pipeline_tries_grow_to);
    auto order = order_whole_pipelines(problem_, schedule_, budget_, tries);
    if (!order) return std::nullopt;
    WitnessReplay replay(problem_, schedule_, budget_);
    return verdict_after_replay({std::move(*order), std::nullopt}, replay);
  }

  // A lost operation nearly always takes effect soon or never. Assuming so keeps hundreds of old ones from
  // being candidates at every step. An order found under the assumption is valid without it.
  [[nodiscard]] std::optional<Schedule> strict_schedule() const {
    if (schedule_.size() - schedule_.by_end().size() <= endless_count_max) return std::nullopt;
    return schedule_.with_lost_ending_after(lost_lifetime);
  }

  // Nothing if it would expand more configurations than the limit.
  std::optional<Verdict> frontier_search_with(ExpansionLimit expansion_limit) {
    const auto strategy = [&](Problem& problem, const Schedule& schedule, Budget& budget) {
      return frontier_search(problem, schedule, budget, reductions_, expansion_limit);
    };
    try {
      return search_completely(strategy, problem_, schedule_, budget_);
    } catch (const TooHard&) {
      return std::nullopt;
    }
  }

  Problem& problem_;
  const Reductions& reductions_;
  Budget budget_;
  const Schedule schedule_;
  GuidedSearch guided_{problem_, schedule_, budget_, reductions_};
};

}  // namespace

Verdict search_with(const Strategy& strategy, Problem& problem, const Options& options) {
  try {
    Budget budget(options);
    return search_completely(strategy, problem, Schedule(problem.spans()), budget);
  } catch (GiveUp& given_up) {
    return Undecided{std::move(given_up.reason)};
  }
}

Verdict search(Problem& problem, const Options& options) {
  if (options.algorithm == Algorithm::plain) return search_with(search_plainly, problem, options);
  std::optional<FastSearch> fast;
  try {
    return fast.emplace(problem, options).run();
  } catch (GiveUp& given_up) {
    if (fast && fast->refutation()) return *fast->refutation();
    return Undecided{std::move(given_up.reason)};
  }
}

}  // namespace redlin::checker
