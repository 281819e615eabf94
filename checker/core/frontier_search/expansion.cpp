#include "checker/core/frontier_search/expansion.h"

#include <algorithm>
#include <iterator>

namespace redlin::checker {
namespace {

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

bool Expansion::place(OperationId target) {
  target_ = target;
  table_.clear();
  table_.back_pointers.push_back(BackPointers::start);
  join(state_.states[schedule_.span(target).client].group);
  for (const auto& access : problem_.footprint(target).accesses)
    join(state_.states[state_.first_cell + access.cell].group);
  for (auto missing = fill_frontier(); missing != no_group; missing = fill_frontier()) join(missing);

  const auto any_row = table_.back_pointers[0];
  frontier_.collect_finished(table_, state_.pointers);
  if (table_.height() == 0) {
    state_.pointers.choose(any_row);
    return false;
  }
  state_.states.settle(table_);
  return true;
}

void Expansion::join(GroupId group) {
  if (group == no_group) return;
  const auto& other = state_.states.table(group);
  const auto row_bytes =
      sizeof(Frontier::Row) + (3 * sizeof(std::uint32_t) * (table_.width() + other.width()));
  const auto product_bytes = row_bytes * table_.height() * other.height();
  if (product_bytes > small_table_bytes) {
    count_expansions(std::uint64_t{table_.height()} * other.height());
    state_.budget.check(bytes() + product_bytes);
  }
  state_.states.join(table_, group);
}

// Breadth first, so that rows which cover others come early. If a step reads a variable of a group that is
// not in the table, it stops and returns that group, which must be joined first.
GroupId Expansion::fill_frontier() {
  frontier_.reset(table_.columns);
  for (std::uint32_t row = 0; row < table_.height(); ++row) seed(row);
  for (RowId row = 0; row < frontier_.size(); ++row) {
    if (const auto missing = extend_row(row); missing != no_group) return missing;
  }
  return no_group;
}

GroupId Expansion::extend_row(RowId row) {
  count_expansions(1);
  if (frontier_[row].finished || frontier_[row].covered) return no_group;
  state_.budget.spend([&] { return bytes(); });
  const auto moves = stubborn_.moves(row, target_);
  for (const auto& move : moves) {
    for (std::uint32_t successor = 0; successor < move.outcome.successor_count; ++successor) {
      if (frontier_.missing_group() == no_group) make(row, move, successor, moves);
    }
  }
  return frontier_.missing_group();
}

void Expansion::count_expansions(std::uint64_t rows) {
  const auto head_start = std::min<std::uint64_t>(schedule_.size(), 2000);
  extended_count_ += rows;
  if (expansion_limit_ != unlimited_expansions &&
      extended_count_ > expansion_limit_ * (state_.open.ended_count() + head_start))
    throw TooHard{};
}

void Expansion::seed(std::uint32_t row) {
  const auto& span = schedule_.span(target_);
  const auto position = schedule_.position(target_);
  const auto draft = [&] { return frontier_.draft(table_.row(row), table_.back_pointers[row]); };
  auto id = draft();
  const auto progress = frontier_.get(id, span.client);
  frontier_[id].finished = next_position(progress) > position;
  if (frontier_[id].finished) return frontier_.offer();
  if (progress == optional_at(position)) frontier_.set(span.client, required_at(position));
  frontier_.keep();
  if (progress != optional_at(position) && !span.lost) return;

  // A second row, in which the target is already placed, or was lost and never takes effect.
  id = draft();
  frontier_[id].finished = true;
  if (progress == optional_at(position))
    frontier_.set(span.client, state_.rules.arriving_at(span.client, position + 1));
  if (progress == required_at(position))
    frontier_.set(span.client, required_at(schedule_.past_last(span.client)));
  frontier_.offer();
}

void Expansion::make(RowId parent, const Move& move, std::uint32_t successor, std::span<const Move> moves) {
  const auto& span = schedule_.span(move.operation);
  const bool finishes = move.operation == target_;
  const auto id = frontier_.draft(parent, {move.operation, successor});
  frontier_[id].finished = finishes;
  for (const auto& write : state_.steps.writes(move.outcome, successor))
    frontier_.set(state_.first_cell + write.cell, write.value);
  frontier_.set(span.client, state_.rules.arriving_at(span.client, schedule_.position(move.operation) + 1));
  if (reductions_.hidden_writes && moves.size() > 1) hide_writes(id, move, moves);
  if (finishes && reductions_.drop_early_writes && placed_too_early(id)) return frontier_.discard();
  frontier_.offer();
}

// Any of the blind writes that this move overwrites may have come just before it. One row stands for all.
void Expansion::hide_writes(RowId row, const Move& move, std::span<const Move> moves) {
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

// Whether the way to this row placed an operation that could as well come after the target. Such a row can be
// dropped, since another row has not placed that operation yet and still can. This holds even if the
// operation hid a write that the target needs, as another row places that write explicitly.
bool Expansion::placed_too_early(RowId row) {
  needed_.assign(1, target_);
  for (; frontier_[row].parent != Frontier::no_parent; row = frontier_[row].parent) {
    const auto operation = frontier_[row].placement.operation;
    const auto footprint = problem_.footprint(operation);
    const auto follows = [&](OperationId later) {
      return schedule_.span(later).client == schedule_.span(operation).client ||
             conflict(footprint, problem_.footprint(later));
    };
    if (std::any_of(needed_.rbegin(), needed_.rend(), follows)) {
      needed_.push_back(operation);
      // A hidden write comes before it, and so does all that its client sent earlier.
      std::ranges::copy(frontier_.hidden_by(row), std::back_inserter(needed_));
    } else if (!footprint.eager || !reductions_.eager_placement) {
      return true;
    }
  }
  return false;
}

std::uint64_t Expansion::bytes() const {
  return problem_.value_bytes() + state_.pointers.bytes() + state_.states.bytes() + state_.steps.bytes() +
         table_.bytes() + frontier_.bytes();
}

}  // namespace redlin::checker
