// Which operations are worth placing next in one configuration, on the way to placing a target.
//
// The set starts with the target's client. If a member's next operation fits, every client with a pending
// operation that conflicts with it joins. If it does not fit, those that may change what it read join.
// Whatever the other clients do first then commutes with each member, so they can wait.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/search/frontier.h"
#include "checker/search/step_cache.h"
#include "checker/search/window.h"

namespace redlin::checker {

// An operation that can be placed now.
struct Move {
  OperationId operation = 0;
  Outcome outcome;
  bool skips_optional = false;
};

class StubbornSet {
 public:
  StubbornSet(const Problem& problem, const Schedule& schedule, const Window& window, StepCache& steps,
              Frontier& frontier, const Reductions& reductions)
      : problem_(problem),
        schedule_(schedule),
        window_(window),
        steps_(steps),
        frontier_(frontier),
        reductions_(reductions),
        joined_in_(schedule.client_count()) {}

  // Valid until the next call, and only if the frontier then misses no group.
  std::span<const Move> moves(RowId row, OperationId target);

 private:
  // True when the operation is the only move that needs trying.
  bool consider(Position position, bool skips_optional, bool alone);
  void add_conflicts(const Footprint& footprint);
  void add_enablers(const Footprint& footprint, const Outcome& outcome);
  void add_users(std::span<const Pending::Use> uses, const Access& access);
  void add(std::uint32_t client);

  const Problem& problem_;
  const Schedule& schedule_;
  const Window& window_;
  StepCache& steps_;
  Frontier& frontier_;
  const Reductions& reductions_;
  RowId row_ = 0;
  std::uint64_t round_ = 0;
  std::vector<std::uint64_t> joined_in_;  // For each client, the last round in which it was a member.
  std::vector<std::uint32_t> members_;
  std::vector<Move> moves_;
};

}  // namespace redlin::checker
