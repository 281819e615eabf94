#include "checker/search/extension.h"

#include <algorithm>
#include <iterator>

#include "checker/search/value_parts.h"

namespace redlin::checker {
namespace {

// Tables that were large once tend to be so again soon.
constexpr std::uint32_t lookahead_turns = 400;
constexpr std::size_t small_table_bytes = 1U << 16U;

bool overwrites_cell(const Footprint& footprint, Cell cell) {
  return std::ranges::any_of(footprint.accesses,
                             [&](const Access& own) { return own.cell == cell && own.overwrites; });
}

// Whether nothing of `earlier` would show if `later` came straight after it.
bool hides(const Footprint& later, const Footprint& earlier) {
  return !earlier.everything && !later.everything &&
         std::ranges::all_of(earlier.accesses, [&](const Access& access) {
           return access.overwrites && overwrites_cell(later, access.cell);
         });
}

}  // namespace

bool Extension::place(OperationId target, const Breadth& breadth) {
  target_ = target;
  breadth_ = breadth;
  if (lookahead_turns_left_ > 0 && --lookahead_turns_left_ == 0) stubborn_.use(nullptr);
  table_.clear();
  table_.trails.push_back(Trail::start);
  join(state_.doubts[schedule_.span(target).client].group);
  for (const auto& access : problem_.footprint(target).accesses)
    join(state_.doubts[state_.first_cell + access.cell].group);
  for (;;) {
    const auto missing = fill_frontier();
    const bool left_out = stubborn_.take_left_out();
    if (missing != no_group) {
      drop_stuck_rows();
      join(missing);
    } else if (left_out && !frontier_.has_finished_row()) {
      ++breadth_.lost_max;
    } else {
      untried_ |= left_out;
      break;
    }
  }

  const auto any_row = table_.trails[0];
  frontier_.harvest(table_, state_.trail);
  if (table_.height() == 0) {
    state_.trail.choose(any_row);
    return false;
  }
  if (reductions_.factoring) factor_values(state_.problem, state_.first_cell, table_);
  state_.doubts.settle(table_);
  return true;
}

void Extension::join(GroupId group) {
  if (group == no_group) return;
  const auto& other = state_.doubts.table(group);
  const auto row_bytes =
      sizeof(Frontier::Row) + (3 * sizeof(std::uint32_t) * (table_.width() + other.width()));
  const auto product_bytes = row_bytes * table_.height() * other.height();
  if (product_bytes > small_table_bytes) state_.budget.check(bytes() + product_bytes);
  state_.doubts.join(table_, group);
  if (table_.height() > breadth_.rows_max) thin(breadth_.rows_max);
}

// Keeps the rows that have placed the least, and so have decided the least.
void Extension::thin(std::uint32_t rows_max) {
  untried_ = true;
  look_ahead();
  std::vector<std::pair<std::uint64_t, std::uint32_t>> ranks;
  for (std::uint32_t row = 0; row < table_.height(); ++row) {
    std::uint64_t placed = 0;
    for (std::size_t column = 0; column < table_.width(); ++column) {
      if (table_.columns[column] < state_.first_cell) placed += next_position(table_.row(row)[column]);
    }
    ranks.emplace_back(placed, row);
  }
  auto sorted = ranks;
  std::ranges::nth_element(sorted, sorted.begin() + rows_max);
  table_.keep_rows([&](std::uint32_t row) { return ranks[row] < sorted[rows_max]; });
}

// Breadth first, so that rows which cover others come early. Stops to name a group that must be joined first.
GroupId Extension::fill_frontier() {
  constexpr std::uint64_t rows_for_each_seed = 3;
  frontier_.reset(table_.columns);
  diving_ = false;
  for (std::uint32_t row = 0; row < table_.height(); ++row) seed(row);
  RowId next = 0;
  for (; next < frontier_.size() && frontier_.size() <= rows_for_each_seed * breadth_.rows_max; ++next) {
    if (const auto missing = extend_row(next); missing != no_group) return missing;
  }
  if (next == frontier_.size()) return no_group;

  // Too wide: make do with the rows that are finished, or go depth first for one.
  untried_ = diving_ = true;
  unextended_.clear();
  for (bool found = frontier_.has_finished_row(); !found;) {
    for (; next < frontier_.size(); ++next) {
      found |= frontier_[next].finished;
      unextended_.push_back(next);
    }
    if (unextended_.empty()) break;
    const auto row = unextended_.back();
    unextended_.pop_back();
    if (const auto missing = extend_row(row); missing != no_group) return missing;
  }
  return no_group;
}

GroupId Extension::extend_row(RowId row) {
  state_.budget.exert(state_.window.ended_count());
  if (frontier_[row].finished || frontier_[row].covered) return no_group;
  state_.budget.spend([&] { return bytes(); });
  if (frontier_.size() > reductions_.lookahead_from_rows) look_ahead();
  const auto moves = stubborn_.moves(row, target_, frontier_[row].lost_placed < breadth_.lost_max);
  for (const auto& move : moves) {
    for (std::uint32_t successor = 0; successor < move.outcome.successor_count; ++successor) {
      if (frontier_.missing_group() == no_group) make(row, move, successor, moves);
    }
  }
  return frontier_.missing_group();
}

void Extension::look_ahead() {
  if (!reductions_.lookahead) return;
  if (!lookahead_) lookahead_.emplace(problem_, schedule_, state_.window, state_.steps, lookahead_limit_);
  stubborn_.use(&*lookahead_);
  lookahead_turns_left_ = lookahead_turns;
}

void Extension::seed(std::uint32_t row) {
  const auto& span = schedule_.span(target_);
  const auto position = schedule_.position(target_);
  const auto draft = [&] { return frontier_.draft(table_.row(row), table_.trails[row]); };
  auto id = draft();
  const auto progress = frontier_.get(id, span.client);
  frontier_[id].finished = next_position(progress) > position;
  if (frontier_[id].finished) return frontier_.offer();
  if (progress == optional_at(position)) frontier_.set(span.client, required_at(position));
  frontier_.keep();
  if (progress != optional_at(position) && !span.lost) return;

  // The other way: it is already placed, or was lost and never will be.
  id = draft();
  frontier_[id].finished = true;
  if (progress == optional_at(position))
    frontier_.set(span.client, state_.rules.arriving_at(span.client, position + 1));
  if (progress == required_at(position))
    frontier_.set(span.client, required_at(schedule_.past_last(span.client)));
  frontier_.offer();
}

// A row that has no move would be multiplied by each group that the other rows still need.
void Extension::drop_stuck_rows() {
  const auto& span = schedule_.span(target_);
  if (span.lost || table_.height() == 1) return;
  bool kept_any = false;
  table_.keep_rows([&](std::uint32_t row) {
    if (!kept_any && row + 1 == table_.height()) return true;
    frontier_.reset(table_.columns);
    const auto id = frontier_.draft(table_.row(row), Trail::start);
    const bool stuck = frontier_.get(id, span.client) == required_at(schedule_.position(target_)) &&
                       stubborn_.moves(id, target_, true).empty() && frontier_.missing_group() == no_group;
    kept_any |= !stuck;
    return !stuck;
  });
}

void Extension::make(RowId parent, const Move& move, std::uint32_t successor, std::span<const Move> moves) {
  const auto& span = schedule_.span(move.operation);
  const bool finishes = move.operation == target_;
  const auto id = frontier_.draft(parent, {move.operation, successor});
  frontier_[id].finished = finishes;
  frontier_[id].safe = move.safe;
  frontier_[id].skipped_optional = move.skips_optional;
  frontier_[id].lost_placed += span.lost ? 1 : 0;
  for (const auto& write : state_.steps.writes(move.outcome, successor))
    frontier_.set(state_.first_cell + write.cell, write.value);
  frontier_.set(span.client, state_.rules.arriving_at(span.client, schedule_.position(move.operation) + 1));
  if (reductions_.hidden_writes && moves.size() > 1) hide_writes(id, move, moves);
  if (finishes && !diving_ && reductions_.drop_early_writes && placed_too_early(id))
    return frontier_.discard();
  frontier_.offer();
}

// Any of the blind writes that this move overwrites may have come just before it. One row stands for all.
void Extension::hide_writes(RowId row, const Move& move, std::span<const Move> moves) {
  const auto footprint = problem_.footprint(move.operation);
  if (std::ranges::none_of(footprint.accesses, &Access::overwrites)) return;
  for (const auto& other : moves) {
    const auto client = schedule_.span(other.operation).client;
    const auto position = schedule_.position(other.operation);
    if (client == schedule_.span(target_).client || other.skips_optional ||
        frontier_.get(row, client) != required_at(position) ||
        !hides(footprint, problem_.footprint(other.operation))) {
      continue;
    }
    frontier_.set(client, optional_at(position));
    frontier_.hide(other.operation);
  }
}

// Whether the way to this row placed an operation that could as well come after the target.
bool Extension::placed_too_early(RowId row) {
  needed_.assign(1, target_);
  for (; frontier_[row].parent != Frontier::no_parent; row = frontier_[row].parent) {
    const auto operation = frontier_[row].placement.operation;
    const auto footprint = problem_.footprint(operation);
    const auto follows = [&](OperationId later) {
      return schedule_.span(later).client == schedule_.span(operation).client ||
             conflict(footprint, problem_.footprint(later));
    };
    if (std::any_of(needed_.rbegin(), needed_.rend(), follows)) {
      // Its predecessor hides behind one of the earlier steps, which is then needed too.
      if (frontier_[row].skipped_optional) return false;
      needed_.push_back(operation);
      // A hidden write comes before it, and so does all that its client sent earlier.
      std::ranges::copy(frontier_.hidden_by(row), std::back_inserter(needed_));
    } else if (!frontier_[row].safe && !(footprint.eager && reductions_.eager_placement)) {
      return true;
    }
  }
  return false;
}

std::uint64_t Extension::bytes() const {
  return problem_.value_bytes() + state_.trail.bytes() + state_.doubts.bytes() + state_.steps.bytes() +
         table_.bytes() + frontier_.bytes();
}

}  // namespace redlin::checker
