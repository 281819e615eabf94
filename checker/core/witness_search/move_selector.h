// Picks the witness search's next move: the operation that is due, or a *rival* of it, which is a conflicting
// operation of another client that must or should come first.
//
// A dead end records its *obstacles*, the cells whose values caused it, so that the search can jump back to
// the last move that changed one. That move becomes a *nogood*: it is not tried again until something else
// has been placed on those cells.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "checker/core/witness_search/forward_check.h"

namespace redlin::checker {

class MoveSelector {
 public:
  struct Choice {
    Placement placement;  // Its successor may be OrderPrefix::left_out.
    StepResult outcome;
    bool has_alternatives = true;
  };

  MoveSelector(const Problem& problem, const Schedule& schedule, const OrderPrefix& path,
               const OrderingHeuristic& heuristic, const AdvisedOrder& advice, StepCache& steps,
               ForwardCheck& forward_check);

  // Nothing at a dead end.
  std::optional<Choice> choose();
  [[nodiscard]] CellSet obstacles() const { return obstacles_; }
  // The obstacles that this dead end met directly, rather than inherited from a nogood.
  [[nodiscard]] const std::vector<Cell>& blocked_cells() const { return blocked_cells_; }

  // For the move that was just taken back, which led to a dead end with these obstacles.
  void add_nogood(Placement placement, CellSet obstacles);
  // Drops the nogoods that were recorded after moves that have now been taken back.
  void went_back();
  void lift_nogoods();
  // Turns the forward check on for this cell, until the order has grown a period beyond this length.
  void enable_forward_check(Cell cell, std::size_t length, bool may_last);

  // From now on, so many more moves may rely on CellContents::reordered_for(), where no other is left.
  void allow_reordering(CellContents* contents, std::size_t count);
  // From now on, it makes no move that the adviser says contradicts a later reply.
  void ask(CellContents* adviser) { adviser_ = adviser; }
  [[nodiscard]] bool has_reordered() const { return !reordered_at_.empty(); }

  [[nodiscard]] std::uint64_t looks() const { return looks_; }

 private:
  struct Nogood {
    OperationId operation = 0;
    std::uint32_t previous = 0;        // The operation's nogood before this one.
    std::uint32_t next_successor = 0;  // The successors before this one have led to dead ends.
    bool must_place = false;           // Leaving the lost operation out has led to a dead end.
    CellSet obstacles = 0;
    std::size_t placed_count = 0;
    std::size_t made_at = 0;
  };
  struct CheckPeriod {
    std::size_t until = 0;  // A length of the order.
    std::size_t period = 0;
  };
  struct Rival {
    std::int64_t time = 0;
    OperationId operation = 0;
    Cell cell = 0;
  };

  std::optional<Choice> advance_due(bool may_reorder);
  // A move that brings the client nearer to placing its next operation.
  std::optional<Choice> advance(std::uint32_t client);
  std::optional<Choice> enable(OperationId operation, const Footprint& footprint, const StepResult& outcome);
  std::optional<Choice> wait_on(OperationId operation, const Footprint& footprint, CellSet cells);
  std::optional<Choice> place_reordered(OperationId operation, const Footprint& footprint);
  std::optional<Choice> wait_for(OperationId earlier, const Footprint& footprint);
  std::optional<Choice> better_first(OperationId operation, const Footprint& footprint);
  std::optional<Choice> advance_any(std::size_t first_rival);

  void add_rivals(OperationId operation, const Access& access);
  void add_every_client(OperationId operation);
  void add_obstacle(Cell cell);
  bool is_plausible(const Rival& rival);
  [[nodiscard]] bool checks_forward(Cell cell) const {
    // It knows nothing of reordering.
    return cell < check_periods_.size() && path_.length() < check_periods_[cell].until &&
           reordered_at_.size() >= reorderings_max_;
  }
  [[nodiscard]] const Nogood* nogood_in_force(OperationId operation, const Footprint& footprint) const;
  StepResult step(OperationId operation);

  const Problem& problem_;
  const Schedule& schedule_;
  const OrderPrefix& path_;
  const OrderingHeuristic& heuristic_;
  const AdvisedOrder& advice_;
  StepCache& steps_;
  ForwardCheck& forward_check_;

  std::vector<Nogood> nogoods_{1};
  std::vector<std::uint32_t> nogood_of_;  // For each operation, its latest; 0 for none.
  std::vector<CheckPeriod> check_periods_;

  std::uint64_t round_ = 0;
  std::vector<std::uint64_t> advanced_in_;  // For each client, the last round that tried to.
  std::vector<Rival> rivals_;               // A stack, with a stretch for each advance() in progress.
  CellSet obstacles_ = 0;
  std::vector<Cell> blocked_cells_;
  bool may_reorder_ = false;  // In this round.
  CellContents* adviser_ = nullptr;
  CellContents* contents_ = nullptr;
  std::vector<std::size_t> reordered_at_;  // The lengths of the order before such moves.
  std::size_t reorderings_max_ = 0;
  std::uint32_t depth_ = 0;
  std::uint64_t looks_ = 0;
};

}  // namespace redlin::checker
