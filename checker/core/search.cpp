// The fast search tries the cheapest method for each verdict first: the witness search for a pass, projection
// onto one cell for a violation, and the complete frontier search for what is left.
#include <algorithm>
#include <utility>

#include "checker/core/projection.h"
#include "checker/core/witness_search/pipeline_search.h"
#include "checker/core/witness_search/witness_search.h"

namespace redlin::checker {
namespace {

// A shorter history is replayed in less time than a thread takes to start.
constexpr std::size_t replayed_alongside_from = 8000;
constexpr std::uint32_t effort_max = 3;
// With a violation in hand, all that the witness search can add is the order before it.
constexpr std::uint32_t effort_once_refuted = 1;
// With more lost operations than this that have no `until`, strict_schedule() is tried first. Without it, a
// history with 1% of its replies lost takes over 15 times as long.
constexpr std::size_t endless_count_max = 32;
constexpr std::size_t lost_lifetime = 1000;
// Each draft settles most of the guesses that were wrong in the one before.
constexpr std::uint32_t drafts_max = 6;

Verdict conclude(const SearchResult& result, WitnessReplay& replay) {
  auto state = replay.finish(result);
  if (!state)
    return Undecided{"the order found did not replay: the model's footprints are wrong, or its steps vary"};
  std::vector<OperationId> order;
  order.reserve(result.order.size());
  for (const auto& placement : result.order) order.push_back(placement.operation);
  if (result.culprit) return Violation{*result.culprit, std::move(order), std::move(*state)};
  return Linearizable{std::move(order)};
}

// Finding no order proves nothing if some step could not list all its outcomes.
Verdict search_completely(const Strategy& strategy, Problem& problem, const Schedule& schedule,
                          Budget& budget) {
  problem.take_incompleteness();
  const auto result = strategy(problem, schedule, budget);
  if (auto incompleteness = problem.take_incompleteness(); incompleteness && result.culprit)
    return Undecided{std::move(*incompleteness)};
  WitnessReplay replay(problem, schedule, budget);
  return conclude(result, replay);
}

class FastSearch {
 public:
  FastSearch(Problem& problem, const Options& options)
      : problem_(problem), reductions_(options.reductions), budget_(options), schedule_(problem.spans()) {}

  Verdict run() {
    if (auto verdict = find_witness_of_whole_pipelines()) return std::move(*verdict);
    const auto strict = strict_schedule();
    if (auto verdict = find_witness(strict ? *strict : schedule_, 0)) return std::move(*verdict);
    auto verdict = frontier_search_with(modest_expansions);
    if (verdict && !std::holds_alternative<Undecided>(*verdict)) return std::move(*verdict);
    // A frontier search that finished has tried every order that the witness search could.
    if (!verdict) {
      auto searched = strict ? find_witness(*strict, effort_max) : std::nullopt;
      if (!searched) searched = find_witness(schedule_, effort_max);
      if (searched) return std::move(*searched);
    }
    if (auto refutation = refute_any_cell()) return std::move(*refutation);
    return verdict ? std::move(*verdict) : frontier_search_with(unlimited_expansions).value();
  }

 private:
  // Not for a long history, as this search frees no values and never skips back over a move.
  std::optional<Verdict> find_witness_of_whole_pipelines() {
    if (!reductions_.witness_search || schedule_.size() >= replayed_alongside_from) return std::nullopt;
    auto order = order_whole_pipelines(problem_, schedule_, budget_);
    if (!order) return std::nullopt;
    WitnessReplay replay(problem_, schedule_, budget_);
    return conclude({std::move(*order), std::nullopt}, replay);
  }

  // A lost operation nearly always takes effect soon or never. Assuming so keeps hundreds of old ones from
  // being candidates at every step. An order found under the assumption is valid without it.
  [[nodiscard]] std::optional<Schedule> strict_schedule() const {
    if (schedule_.size() - schedule_.by_end().size() <= endless_count_max) return std::nullopt;
    return schedule_.with_lost_ending_after(lost_lifetime);
  }

  // Built on first use, since an easy pass never needs them.
  Projections& projections() {
    if (!projections_) projections_.emplace(problem_, schedule_, budget_, reductions_);
    return *projections_;
  }

  // A pass, or a violation on one cell together with an order of all that returned before it.
  std::optional<Verdict> find_witness(const Schedule& schedule, std::uint32_t effort) {
    if (!reductions_.witness_search) return std::nullopt;
    for (;;) {
      const auto advised = times_advised_;
      auto verdict = search_for_witness(schedule, effort);
      if (verdict || times_advised_ == advised || advice_.empty()) return verdict;
    }
  }

  // It ends as soon as it has new advice, which may concern moves that can no longer be taken back.
  std::optional<Verdict> search_for_witness(const Schedule& schedule, std::uint32_t effort) {
    const auto clone = schedule_.size() >= replayed_alongside_from ? problem_.clone() : nullptr;
    Problem& searched = clone ? *clone : problem_;
    const auto contents = searched.contents(schedule_, budget_);
    WitnessReplay replay(problem_, schedule_, budget_);
    WitnessSearch search(searched, schedule, budget_, clone ? &replay : nullptr);
    search.follow(advice_, times_advised_ <= drafts_max ? contents.get() : nullptr);
    if (nearby_) search.stop_before(nearby_->culprit);
    if (times_advised_ == 0 && contents) search.stop_if_slow();
    while (!search.advance()) {
      if (search.is_slow()) {
        if (times_advised_ == 0 && take_advice(*contents, {})) return std::nullopt;
      } else if (reductions_.projection && refute_near_dead_end(search, searched, contents.get())) {
        search.stop_before(nearby_->culprit);
      } else if (times_advised_ == 0 && contents && take_advice(*contents, {})) {
        return std::nullopt;
      } else if (search.effort() < (nearby_ ? std::min(effort, effort_once_refuted) : effort)) {
        search.try_harder();
      } else {
        return std::nullopt;
      }
    }
    const SearchResult result{search.take_order(), nearby_ ? std::optional(nearby_->culprit) : std::nullopt};
    auto verdict = conclude(result, replay);
    if (std::holds_alternative<Undecided>(verdict) && search.has_reordered()) {
      take_advice(*contents, result.order);
      return std::nullopt;
    }
    if (auto* violation = std::get_if<Violation>(&verdict)) violation->evidence = nearby_->evidence;
    return verdict;
  }

  // True if there is any. It is first asked for at a dead end, since an easy pass never needs it.
  bool take_advice(CellContents& contents, std::span<const Placement> draft) {
    advice_ = AdvisedOrder(contents.precedences(draft), schedule_.size());
    ++times_advised_;
    return !advice_.empty();
  }

  // True if that finds an earlier violation than the one known.
  bool refute_near_dead_end(WitnessSearch& search, Problem& searched, CellContents* contents) {
    const std::size_t reach = std::size_t{64} << (2 * search.effort());
    const DeadEnd& dead_end = search.dead_end();
    bool found = false;
    const auto consider = [&](std::optional<Violation> refutation) {
      if (!refutation || (nearby_ && !schedule_.ends_before(refutation->culprit, nearby_->culprit))) return;
      nearby_ = std::move(refutation);
      found = true;
    };
    const auto held = search.release_values();
    if (contents != nullptr)
      consider(contents->refute(dead_end, nearby_ ? schedule_.span(nearby_->culprit).end : never,
                                search.effort()));
    for (const auto cell : dead_end.cells) {
      if (!found) consider(projections().refute_near(searched, cell, dead_end.time, reach, held));
    }
    if (!found) consider(projections().refute_without_cells(searched));
    return found;
  }

  std::optional<Violation> refute_any_cell() {
    if (!reductions_.projection) return std::nullopt;
    auto refutation = projections().refute_any(problem_);
    if (!nearby_ || (refutation && !schedule_.ends_before(nearby_->culprit, refutation->culprit)))
      return refutation;
    // The values that its state names have been dropped since.
    nearby_->state.clear();
    return nearby_;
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
  std::optional<Projections> projections_;
  AdvisedOrder advice_;
  std::uint32_t times_advised_ = 0;
  std::optional<Violation> nearby_;  // A violation on one cell, near a dead end of the witness search.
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
  try {
    return FastSearch(problem, options).run();
  } catch (GiveUp& given_up) {
    return Undecided{std::move(given_up.reason)};
  }
}

}  // namespace redlin::checker
