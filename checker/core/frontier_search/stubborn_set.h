// Partial-order reduction by stubborn sets: which operations are worth placing next in one configuration, on
// the way to placing a target.
//
// The set starts with the target. A member that does not fit adds the operations that may change the cells
// that rule it out. A member that fits, but is not its client's next, adds that next operation. A member that
// can be placed adds all that conflict with it. Every other operation commutes with the members, so it can
// wait.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/frontier_search/frontier.h"
#include "checker/core/frontier_search/open_operations.h"
#include "checker/core/step_cache.h"

namespace redlin::checker {

// An operation that can be placed now.
struct Move {
  OperationId operation = 0;
  StepResult outcome;
  bool skips_optional = false;  // It counts its optional predecessor as placed.
};

class StubbornSet {
 public:
  StubbornSet(const Problem& problem, const Schedule& schedule, const OpenOperations& open, StepCache& steps,
              Frontier& frontier, const Reductions& reductions)
      : problem_(problem),
        schedule_(schedule),
        open_(open),
        steps_(steps),
        frontier_(frontier),
        reductions_(reductions),
        joined_in_(schedule.size()) {}

  // Valid until the next call. Meaningless if the frontier then has a missing_group().
  std::span<const Move> moves(RowId row, OperationId target);

 private:
  static constexpr Cell no_cell = ~Cell{0};
  struct Member {
    OperationId operation = 0;
    Cell via = no_cell;  // The cell through which it joined the set, which is the likeliest to rule it out.
  };

  // True when its move is the only one that needs trying.
  bool consider(const Member& member);
  bool is_ruled_out_by(OperationId operation, Cell cell);
  void add_enablers(OperationId operation, const Footprint& footprint, const StepResult& outcome);
  void add_enablers_on(OperationId operation, const Footprint& footprint, Cell cell);
  void add_conflicts(const Footprint& footprint, OperationId operation);
  void add_users(std::span<const OpenByCell::Use> uses, const Access& access, Cell via,
                 OperationId operation);
  void add_next_of(std::uint32_t client);
  void add(OperationId operation, Cell via);
  ValueId value_of(Cell cell) { return frontier_.get(row_, schedule_.client_count() + cell); }

  const Problem& problem_;
  const Schedule& schedule_;
  const OpenOperations& open_;
  StepCache& steps_;
  Frontier& frontier_;
  const Reductions& reductions_;
  RowId row_ = 0;
  OperationId target_ = 0;
  std::uint64_t round_ = 0;
  std::vector<std::uint64_t> joined_in_;  // For each operation, the last round in which it was a member.
  std::vector<Member> members_;
  std::vector<Move> moves_;
};

}  // namespace redlin::checker
