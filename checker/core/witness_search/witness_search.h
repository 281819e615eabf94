// Looks for one valid order, depth first, with backjumping. It is incomplete, so it can pass a history but
// never fail one.
#pragma once

#include <boost/container/flat_set.hpp>
#include <cstdint>
#include <vector>

#include "checker/core/replay.h"
#include "checker/core/witness_search/move_selector.h"

namespace redlin::checker {

class WitnessSearch {
 public:
  // `replay`, unless null, is given the order as its beginning becomes final.
  WitnessSearch(Problem& problem, const Schedule& schedule, Budget& budget, WitnessReplay* replay);

  // Call it before the first advance(). If `may_draft`, the order may turn out a draft. `draft_count` tells
  // how many came before it.
  void follow(AdvisedOrder advice, CellContents* contents, bool may_draft, std::uint32_t draft_count);
  [[nodiscard]] bool has_reordered() const { return selector_.has_reordered(); }

  enum class Halt : std::uint8_t {
    complete,   // Every operation is placed.
    slow,       // It takes many steps for each operation. This is told once.
    stalled,    // One heuristic has not got past the furthest dead end,
    exhausted,  // or none has.
  };
  // Unless the search is complete or exhausted, the next call goes on.
  Halt advance();
  // Call it once the search is exhausted. It raises the effort level, so that the next advance() goes further
  // back and tries for longer. The level drops to 0 once the search passes its furthest dead end.
  void try_harder();
  [[nodiscard]] std::uint32_t effort() const { return effort_; }

  // From now on, advance() succeeds once it has placed all that ends before this operation.
  void stop_before(OperationId operation);

  // Lets another search use the problem, which must keep the values returned.
  std::vector<ValueId> release_values();
  std::vector<Placement> take_order() { return path_.take_order(); }

  // The first dead end at the furthest point that the search has reached.
  [[nodiscard]] const DeadEnd& dead_end() const { return dead_end_; }
  // For each cell, how many dead ends it has caused.
  [[nodiscard]] std::span<const std::uint32_t> times_blocked() const { return times_blocked_; }

 private:
  Halt descend();
  void note_dead_end();
  OrderPrefix::Move take_back();
  void return_to_dead_end();
  void retry();
  void retry_from_origins();
  void cast_doubt(Doubt doubt);
  void make(const MoveSelector::Choice& choice);
  void note_cost();
  bool jump_back();
  void went_back();
  void tidy_up();
  [[nodiscard]] std::size_t quick_retry_count() const;
  [[nodiscard]] std::size_t usual_retry_count() const {
    return quick_retry_count() + OrderingHeuristic::kind_count;
  }
  [[nodiscard]] std::vector<ValueId> live_values() const;
  [[nodiscard]] std::uint64_t work() const { return selector_.looks() + forward_check_.tries(); }

  Problem& problem_;
  const Schedule& schedule_;
  Budget& budget_;
  WitnessReplay* replay_;
  StepCache steps_;
  OrderPrefix path_{problem_, schedule_};
  OrderingHeuristic heuristic_{schedule_};
  AdvisedOrder advice_;
  ForwardCheck forward_check_{problem_, schedule_, path_, heuristic_, advice_, steps_};
  MoveSelector selector_{problem_, schedule_, path_, heuristic_, advice_, steps_, forward_check_};

  std::size_t goal_ = schedule_.by_end().size();  // An OrderPrefix::due_index().
  std::uint32_t furthest_ = 0;                    // The same.
  std::size_t longest_ = 0;                       // An OrderPrefix::length().
  std::uint64_t stall_work_from_ = 0;             // work() when the search last got further or restarted.
  std::uint32_t retries_ = 0;                     // Since the search last got further, at this effort.
  std::uint32_t costed_to_ = 0;                   // `furthest_` at the last note_cost(),
  std::uint64_t costed_work_ = 0;                 // and work() then.
  std::uint32_t effort_ = 0;
  CellContents* contents_ = nullptr;
  bool may_draft_ = false;
  bool is_slow_ = false;
  bool has_told_slow_ = false;
  boost::container::flat_set<Cell>
      advised_obstacles_;       // The cells with advice that have stood in the way since.
  std::size_t open_count_ = 0;  // About how many operations overlap at the dead end, if there is advice.
  std::vector<std::uint32_t> times_blocked_ = std::vector<std::uint32_t>(path_.pending().cell_count());
  std::uint32_t draft_count_ = 0;
  std::size_t reach_;  // How many moves can be taken back.
  DeadEnd dead_end_;
  bool dead_end_is_stale_ = true;
  // The moves that led to it and have been taken back, the last first, and the length of the order before
  // them.
  std::vector<Placement> way_to_dead_end_;
  std::size_t way_starts_at_ = 0;
};

}  // namespace redlin::checker
