// Runs the witness search, and helps it at its dead ends: by projections, which may refute the history, and
// by the problem's advice on the order.
#pragma once

#include <cstdint>
#include <optional>

#include "checker/core/projection.h"
#include "checker/core/witness_search/witness_search.h"

namespace redlin::checker {

class GuidedSearch {
 public:
  GuidedSearch(Problem& problem, const Schedule& schedule, Budget& budget, const Reductions& reductions)
      : problem_(problem), schedule_(schedule), budget_(budget), reductions_(reductions) {}

  // A pass, or a violation on one cell together with an order of all that returned before it. Of a long
  // history it may give the violation alone. `searched` is the problem's schedule, or a stricter one.
  std::optional<Verdict> find_witness(const Schedule& searched, std::uint32_t effort);

  // The violation that shows earliest on any one cell.
  std::optional<Violation> refute_any_cell();
  [[nodiscard]] const std::optional<Violation>& refutation() const { return refutation_; }

 private:
  std::optional<Verdict> search_once(const Schedule& searched, std::uint32_t effort);
  std::optional<Verdict> finish(WitnessSearch& search, WitnessReplay& replay, CellContents* contents);
  bool consult(CellContents& contents);
  void take_advice(CellContents& contents, std::span<const Placement> draft);
  bool refute_near_dead_end(WitnessSearch& search, Problem& searched, CellContents* contents);
  bool keep_if_earlier(std::optional<Violation> refutation);
  [[nodiscard]] bool has_enough() const;
  [[nodiscard]] bool is_long() const;
  [[nodiscard]] std::int64_t refuted_at() const;
  Projections& projections();

  Problem& problem_;
  const Schedule& schedule_;
  Budget& budget_;
  const Reductions& reductions_;
  std::optional<Projections> projections_;
  AdvisedOrder advice_;
  std::uint32_t times_advised_ = 0;
  bool could_go_on_ = false;             // When it first took advice.
  std::optional<Violation> refutation_;  // The earliest violation on one cell so far. It has no state.
  bool is_refuted_by_contents_ = false;
};

}  // namespace redlin::checker
