// Extends every configuration just far enough to place one operation, and drops those that cannot.
#pragma once

#include <cstdint>
#include <vector>

#include "checker/core/frontier_search/stubborn_set.h"
#include "checker/core/searches.h"

namespace redlin::checker {

// The state that the frontier search shares with its Expansion.
struct FrontierState {
  static constexpr std::size_t cached_steps_max = 1U << 15U;

  Problem& problem;
  const Schedule& schedule;
  Budget& budget;
  const Reductions& reductions;
  Variable first_cell = schedule.client_count();
  ProgressRules rules{problem, schedule, reductions.eager_placement};
  OpenOperations open{problem, schedule};
  BackPointers pointers{};
  FactoredStates states{pointers, reductions.factoring};
  StepCache steps{problem, schedule.size(), cached_steps_max};
};

class Expansion {
 public:
  Expansion(FrontierState& state, ExpansionLimit expansion_limit)
      : state_(state), expansion_limit_(expansion_limit) {}

  // False if no configuration can place it. One of those configurations is then chosen in the back pointers.
  bool place(OperationId target);

  [[nodiscard]] std::uint64_t bytes() const;

 private:
  void join(GroupId group);
  GroupId fill_frontier();
  GroupId extend_row(RowId row);
  void count_expansions(std::uint64_t rows);
  void seed(std::uint32_t row);
  void make(RowId parent, const Move& move, std::uint32_t successor, std::span<const Move> moves);
  void hide_writes(RowId row, const Move& move, std::span<const Move> moves);
  bool placed_too_early(RowId row);

  FrontierState& state_;
  const Problem& problem_ = state_.problem;
  const Schedule& schedule_ = state_.schedule;
  const Reductions& reductions_ = state_.reductions;
  Frontier frontier_{state_.states, state_.rules, state_.first_cell};
  StubbornSet stubborn_{problem_, schedule_, state_.open, state_.steps, frontier_, reductions_};
  ExpansionLimit expansion_limit_;
  std::uint64_t extended_count_ = 0;

  OperationId target_ = 0;
  Table table_;
  std::vector<OperationId> needed_;
};

}  // namespace redlin::checker
