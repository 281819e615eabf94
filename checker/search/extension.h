// Extends every configuration just far enough to place one operation, and drops those that cannot.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "checker/search/stubborn.h"

namespace redlin::checker {

// A pass needs only one order, so a search may leave some untried. Only its pass is then conclusive.
struct Breadth {
  static constexpr std::uint32_t unlimited = ~std::uint32_t{0};
  std::uint32_t rows_max = unlimited;  // In one table.
  std::uint32_t lost_max = unlimited;  // Lost operations in one extension, unless that places nothing.
};

// What the sweep shares with its extensions.
struct SweepState {
  Problem& problem;
  const Schedule& schedule;
  Budget& budget;
  const Reductions& reductions;
  Variable first_cell = schedule.client_count();
  ProgressRules rules{problem, schedule, reductions.eager_placement};
  Window window{problem, schedule};
  Trail trail{};
  Doubts doubts{trail, reductions.factoring};
  StepCache steps{problem, schedule.size()};
};

class Extension {
 public:
  // `lookahead_limit` is as for Lookahead.
  Extension(SweepState& state, std::int64_t lookahead_limit)
      : state_(state), lookahead_limit_(lookahead_limit) {}

  // False if no configuration can place it. The trail then leads to one that could not.
  bool place(OperationId target, const Breadth& breadth);

  // Call when values are renumbered, or the window goes back.
  void forget() {
    if (lookahead_) lookahead_->forget();
  }

  [[nodiscard]] bool left_orders_untried() const { return untried_; }
  // If so, an operation may have failed for the sake of a later reply.
  [[nodiscard]] bool looked_ahead() const { return lookahead_.has_value(); }
  [[nodiscard]] std::uint64_t bytes() const;

 private:
  void join(GroupId group);
  void thin(std::uint32_t rows_max);
  GroupId fill_frontier();
  GroupId extend_row(RowId row);
  void seed(std::uint32_t row);
  void drop_stuck_rows();
  void make(RowId parent, const Move& move, std::uint32_t successor, std::span<const Move> moves);
  void hide_writes(RowId row, const Move& move, std::span<const Move> moves);
  bool placed_too_early(RowId row);
  void look_ahead();

  SweepState& state_;
  const Problem& problem_ = state_.problem;
  const Schedule& schedule_ = state_.schedule;
  const Reductions& reductions_ = state_.reductions;
  Frontier frontier_{state_.doubts, state_.rules, state_.first_cell};
  StubbornSet stubborn_{problem_, schedule_, state_.window, state_.steps, frontier_, reductions_};
  std::int64_t lookahead_limit_;
  std::optional<Lookahead> lookahead_;
  std::uint32_t lookahead_turns_left_ = 0;

  OperationId target_ = 0;
  Breadth breadth_;
  bool diving_ = false;
  bool untried_ = false;
  Table table_;
  std::vector<RowId> unextended_;
  std::vector<OperationId> needed_;
};

}  // namespace redlin::checker
