// The fast search takes the cheapest road to each verdict: the scout for a pass, one cell for a violation,
// and the sweep for what is left.
#include <algorithm>

#include "checker/core/projection.h"
#include "checker/core/witness_search/witness_search.h"

namespace redlin::checker {
namespace {

// A shorter history is replayed in less time than a thread takes to start.
constexpr std::size_t replayed_alongside_from = 8000;
constexpr std::uint32_t zeal_max = 3;
// With a violation in hand, all that the scout can add is the order before it.
constexpr std::uint32_t zeal_once_refuted = 1;
constexpr std::size_t endless_count_max = 32;
constexpr std::size_t lost_lifetime = 1000;

Verdict conclude(const Finding& finding, Replay& replay) {
  auto state = replay.finish(finding);
  if (!state)
    return Undecided{"the order found did not replay: the model's footprints are wrong, or its steps vary"};
  std::vector<OperationId> order;
  order.reserve(finding.order.size());
  for (const auto& placement : finding.order) order.push_back(placement.operation);
  if (finding.culprit) return Violation{*finding.culprit, std::move(order), std::move(*state)};
  return Linearizable{std::move(order)};
}

// Finding no order proves nothing if some step had ways that were not tried.
Verdict search_completely(const Strategy& strategy, Problem& problem, const Schedule& schedule,
                          Budget& budget) {
  problem.take_gap();
  const auto finding = strategy(problem, schedule, budget);
  if (auto gap = problem.take_gap(); gap && finding.culprit) return Undecided{std::move(*gap)};
  Replay replay(problem, schedule, budget);
  return conclude(finding, replay);
}

class FastSearch {
 public:
  FastSearch(Problem& problem, const Options& options)
      : problem_(problem), reductions_(options.reductions), budget_(options), schedule_(problem.spans()) {}

  Verdict run() {
    const auto hasty = hasty_schedule();
    if (auto verdict = scout(hasty ? *hasty : schedule_, 0)) return std::move(*verdict);
    auto verdict = sweep_with(modest_effort);
    if (verdict && !std::holds_alternative<Undecided>(*verdict)) return std::move(*verdict);
    // A sweep that finished has tried every order that the scout could.
    if (!verdict) {
      auto scouted = hasty ? scout(*hasty, zeal_max) : std::nullopt;
      if (!scouted) scouted = scout(schedule_, zeal_max);
      if (scouted) return std::move(*scouted);
    }
    if (auto refutation = refute_any_cell()) return std::move(*refutation);
    return verdict ? std::move(*verdict) : sweep_with(any_effort).value();
  }

 private:
  // A lost operation nearly always takes effect at once or never, and hundreds of old ones would be in the
  // way.
  [[nodiscard]] std::optional<Schedule> hasty_schedule() const {
    if (schedule_.size() - schedule_.by_end().size() <= endless_count_max) return std::nullopt;
    return schedule_.with_lost_ending_after(lost_lifetime);
  }

  // An easy pass never needs them.
  Projections& projections() {
    if (!projections_) projections_.emplace(problem_, schedule_, budget_, reductions_);
    return *projections_;
  }

  // A pass, or a violation on one cell together with an order of all that returned before it.
  std::optional<Verdict> scout(const Schedule& schedule, std::uint32_t zeal) {
    if (!reductions_.scout) return std::nullopt;
    const auto twin = schedule_.size() >= replayed_alongside_from ? problem_.twin() : nullptr;
    Problem& scouted = twin ? *twin : problem_;
    Replay replay(problem_, schedule_, budget_);
    Scout scout(scouted, schedule, budget_, twin ? &replay : nullptr);
    if (nearby_) scout.stop_before(nearby_->culprit);
    while (!scout.advance()) {
      if (reductions_.projection && refute_near_snag(scout, scouted)) {
        scout.stop_before(nearby_->culprit);
      } else if (scout.zeal() < (nearby_ ? std::min(zeal, zeal_once_refuted) : zeal)) {
        scout.try_harder();
      } else {
        return std::nullopt;
      }
    }
    return conclude({scout.take_order(), nearby_ ? std::optional(nearby_->culprit) : std::nullopt}, replay);
  }

  // True if that finds an earlier violation than the one known.
  bool refute_near_snag(Scout& scout, Problem& scouted) {
    const std::size_t reach = std::size_t{64} << (2 * scout.zeal());
    bool found = false;
    const auto consider = [&](std::optional<Violation> refutation) {
      if (!refutation || (nearby_ && !schedule_.ends_before(refutation->culprit, nearby_->culprit))) return;
      nearby_ = std::move(refutation);
      found = true;
    };
    const auto held = scout.release_values();
    for (const auto cell : scout.snag().cells)
      consider(projections().refute_near(scouted, cell, scout.snag().time, reach, held));
    if (!found) consider(projections().refute_without_cells(scouted));
    return found;
  }

  std::optional<Violation> refute_any_cell() {
    if (!reductions_.projection) return std::nullopt;
    auto refutation = projections().refute_any(problem_);
    if (!nearby_ || (refutation && !schedule_.ends_before(nearby_->culprit, refutation->culprit)))
      return refutation;
    // Its values are long gone.
    nearby_->state.clear();
    return nearby_;
  }

  // Nothing if it takes more than that effort.
  std::optional<Verdict> sweep_with(Effort effort) {
    const auto strategy = [&](Problem& problem, const Schedule& schedule, Budget& budget) {
      return sweep(problem, schedule, budget, reductions_, effort);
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
  std::optional<Violation> nearby_;  // Found on one cell, near where the scout stuck.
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
