#include "checker/core/guided_search.h"

#include <algorithm>
#include <utility>

namespace redlin::checker {
namespace {

// With a violation in hand, all that the witness search can add is the order before it.
constexpr std::uint32_t effort_once_refuted = 1;
// Up to this size, that order and the very first impossible reply are worth a complete search.
constexpr std::size_t short_size_max = 2000;
// Each draft settles most of the guesses that were wrong in the one before.
constexpr std::uint32_t drafts_max = 8;
// Violations further apart than this are taken for different faults.
constexpr OperationId nearby_operations = 256;

// Advice is no use to a search whose trouble lies with other cells.
bool may_help(CellContents& contents, const WitnessSearch& search, WitnessSearch::Halt halt) {
  if (halt == WitnessSearch::Halt::exhausted)
    return std::ranges::any_of(search.dead_end().cells, [&](Cell cell) { return contents.knows(cell); });
  std::uint64_t known = 0;
  std::uint64_t other = 0;
  for (Cell cell = 0; cell < search.times_blocked().size(); ++cell) {
    if (const auto times = search.times_blocked()[cell]; times > 0)
      (contents.knows(cell) ? known : other) += times;
  }
  return known > 3 * other;
}

}  // namespace

std::optional<Verdict> GuidedSearch::find_witness(const Schedule& searched, std::uint32_t effort) {
  if (!reductions_.witness_search) return std::nullopt;
  for (;;) {
    const auto advised = times_advised_;
    if (auto verdict = search_once(searched, effort)) return verdict;
    const bool has_new_advice = times_advised_ != advised && !advice_.empty();
    if (has_enough() && !(has_new_advice && advised == 0)) return refutation_;
    if (has_new_advice) continue;
    // Wrong advice must not stop a search that could have gone on without it.
    if (!std::exchange(could_go_on_, false) || advice_.empty()) return std::nullopt;
    auto advice = std::exchange(advice_, {});
    auto verdict = search_once(searched, effort);
    advice_ = std::move(advice);
    return verdict;
  }
}

// It ends as soon as it has new advice, which may concern moves that can no longer be taken back.
std::optional<Verdict> GuidedSearch::search_once(const Schedule& searched, std::uint32_t effort) {
  using enum WitnessSearch::Halt;
  const auto clone = schedule_.size() >= replayed_alongside_from ? problem_.clone() : nullptr;
  Problem& problem = clone ? *clone : problem_;
  const auto contents = problem.contents(schedule_, budget_);
  WitnessReplay replay(problem_, schedule_, budget_);
  WitnessSearch search(problem, searched, budget_, clone ? &replay : nullptr);
  search.follow(advice_, contents.get(), times_advised_ <= drafts_max,
                times_advised_ - std::min(times_advised_, 1U));
  if (refutation_) search.stop_before(refutation_->culprit);
  for (auto halt = search.advance(); halt != complete; halt = search.advance()) {
    if (halt == stalled && refute_near_dead_end(search, problem, contents.get())) {
      search.stop_before(refutation_->culprit);
      continue;
    }
    if (has_enough()) {
      if (halt != stalled) return std::nullopt;
    } else if (contents && times_advised_ == 0 && may_help(*contents, search, halt)) {
      could_go_on_ = halt != exhausted;
      if (consult(*contents)) return std::nullopt;
    }
    if (halt != exhausted) continue;
    if (search.effort() >= (refutation_ ? std::min(effort, effort_once_refuted) : effort))
      return std::nullopt;
    search.try_harder();
  }
  return finish(search, replay, contents.get());
}

std::optional<Verdict> GuidedSearch::finish(WitnessSearch& search, WitnessReplay& replay,
                                            CellContents* contents) {
  const SearchResult result{search.take_order(),
                            refutation_ ? std::optional(refutation_->culprit) : std::nullopt};
  if (search.has_reordered()) {
    if (!has_enough()) take_advice(*contents, result.order);
    return std::nullopt;
  }
  auto verdict = verdict_after_replay(result, replay);
  if (auto* violation = std::get_if<Violation>(&verdict)) violation->evidence = refutation_->evidence;
  return verdict;
}

// Looks at the contents of all cells, once, and only when stuck, since an easy history never needs that. True
// if the search should start again.
bool GuidedSearch::consult(CellContents& contents) {
  take_advice(contents, {});
  const bool refuted = reductions_.projection && is_long() && keep_if_earlier(contents.refute_anywhere());
  is_refuted_by_contents_ |= refuted;
  return refuted || !advice_.empty();
}

void GuidedSearch::take_advice(CellContents& contents, std::span<const Placement> draft) {
  advice_ = AdvisedOrder(contents.precedences(draft), problem_);
  ++times_advised_;
}

// True if that finds an earlier violation than the one known.
bool GuidedSearch::refute_near_dead_end(WitnessSearch& search, Problem& searched, CellContents* contents) {
  if (!reductions_.projection) return false;
  const std::size_t reach = std::size_t{64} << (2 * search.effort());
  const DeadEnd& dead_end = search.dead_end();
  const auto held = search.release_values();
  if (contents != nullptr && keep_if_earlier(contents->refute(dead_end, refuted_at(), search.effort())))
    return is_refuted_by_contents_ = true;
  bool found = false;
  for (const auto cell : dead_end.cells)
    found |= keep_if_earlier(projections().refute_near(searched, cell, dead_end.time, reach, held));
  return found || keep_if_earlier(projections().refute_without_cells(searched));
}

std::optional<Violation> GuidedSearch::refute_any_cell() {
  if (!reductions_.projection) return std::nullopt;
  auto refutation = projections().refute_any(problem_);
  const bool is_later =
      !refutation || (refutation_ && schedule_.ends_before(refutation_->culprit, refutation->culprit));
  return is_later ? refutation_ : refutation;
}

bool GuidedSearch::keep_if_earlier(std::optional<Violation> refutation) {
  if (!refutation || (refutation_ && !schedule_.ends_before(refutation->culprit, refutation_->culprit)))
    return false;
  const auto nearby = [&](OperationId one, OperationId other) {
    return std::max(one, other) - std::min(one, other) <= nearby_operations;
  };
  if (refutation_ && !nearby(refutation_->culprit, refutation->culprit)) refutation_.reset();
  supersede(refutation_, std::move(*refutation));
  // The values that it names are dropped as the search goes on.
  refutation_->state.clear();
  return true;
}

// A key that had to be taken apart is too hard for the frontier search, so it would only waste time.
bool GuidedSearch::has_enough() const { return is_refuted_by_contents_ && is_long(); }

bool GuidedSearch::is_long() const { return schedule_.size() > short_size_max; }

std::int64_t GuidedSearch::refuted_at() const {
  return refutation_ ? schedule_.span(refutation_->culprit).end : never;
}

// Built on first use, since an easy pass never needs them.
Projections& GuidedSearch::projections() {
  if (!projections_) projections_.emplace(problem_, schedule_, budget_, reductions_);
  return *projections_;
}

}  // namespace redlin::checker
