#include "checker/core/witness_search/order_prefix.h"

#include <algorithm>

#include "checker/core/budget.h"

namespace redlin::checker {
namespace {

CellSet cells_changed_by(const Footprint& footprint) {
  CellSet cells = footprint.everything ? all_cells : 0;
  for (const auto& access : footprint.accesses) cells |= access.changes != 0 ? set_of(access.cell) : 0;
  return cells;
}

}  // namespace

OrderPrefix::OrderPrefix(const Problem& problem, const Schedule& schedule)
    : problem_(problem), schedule_(schedule), pending_(problem, schedule), cells_(pending_.cell_count()) {
  for (std::uint32_t client = 0; client < schedule.client_count(); ++client)
    clients_.push_back({schedule.first(client), schedule.past_last(client)});
  order_.reserve(schedule.size());
  find_due();
}

std::size_t OrderPrefix::placed_count(const Footprint& footprint, CellSet cells) const {
  if (footprint.everything) return length();
  std::size_t sum = placed_everywhere_;
  for (const auto& access : footprint.accesses) {
    if ((set_of(access.cell) & cells) != 0) sum += cells_[access.cell].placed;
  }
  return sum;
}

std::size_t OrderPrefix::moves_since_change(Cell cell) const {
  return cell < cells_.size() ? length() - std::min<std::size_t>(cells_[cell].changed_at, length()) : 0;
}

void OrderPrefix::place(Placement placement, std::span<const Write> writes, bool is_choice) {
  const auto footprint = problem_.footprint(placement.operation);
  Move move{placement, is_choice ? cells_changed_by(footprint) : 0, due_index_, 0};
  for (const auto& write : writes) {
    if (value(write.cell) == write.value) continue;
    undo_.push_back({write.cell, value(write.cell)});
    ++move.undo_count;
    apply_writes({&write, 1}, values_);
    if (is_choice) move.may_change |= set_of(write.cell);
    if (write.cell < cells_.size()) cells_[write.cell].changed_at = static_cast<std::uint32_t>(length());
  }
  moves_.push_back(move);
  pending_.take(placement.operation);
  count_placed_count(footprint, 1);
  ++clients_[schedule_.span(placement.operation).client].next;
  find_due();
}

void OrderPrefix::leave_out(OperationId operation) {
  auto& client = clients_[schedule_.span(operation).client];
  Move move{{operation, left_out}, 0, due_index_, client.end - schedule_.position(operation)};
  while (client.end > schedule_.position(operation)) {
    pending_.take(schedule_.at(--client.end));
    move.may_change |= cells_changed_by(problem_.footprint(schedule_.at(client.end)));
  }
  moves_.push_back(move);
  find_due();
}

OrderPrefix::Move OrderPrefix::take_back() {
  const auto move = moves_.back();
  moves_.pop_back();
  const auto operation = move.placement.operation;
  auto& client = clients_[schedule_.span(operation).client];
  if (move.placement.successor == left_out) {
    for (auto count = move.undo_count; count > 0; --count) pending_.put_back(schedule_.at(client.end++));
  } else {
    for (auto count = move.undo_count; count > 0; --count) {
      values_[undo_.back().cell] = undo_.back().value;
      undo_.pop_back();
    }
    pending_.put_back(operation);
    count_placed_count(problem_.footprint(operation), -1);
    --client.next;
  }
  due_index_ = move.due_index;
  find_due();
  return move;
}

void OrderPrefix::fix_all_but(std::size_t count) {
  const auto fixed = moves_.end() - static_cast<std::ptrdiff_t>(std::min(count, moves_.size()));
  std::ptrdiff_t undo_count = 0;
  for (auto move = moves_.begin(); move != fixed; ++move, ++fixed_count_) {
    if (move->placement.successor == left_out) continue;
    order_.push_back(move->placement);
    undo_count += move->undo_count;
  }
  moves_.erase(moves_.begin(), fixed);
  undo_.erase(undo_.begin(), undo_.begin() + undo_count);
}

std::vector<Placement> OrderPrefix::take_order() {
  fix_all_but(0);
  return std::move(order_);
}

std::vector<ValueId> OrderPrefix::live_values() const {
  auto live = values_;
  for (const auto& write : undo_) live.push_back(write.value);
  return live;
}

std::uint64_t OrderPrefix::bytes() const { return pending_.bytes() + bytes_of(moves_) + bytes_of(undo_); }

void OrderPrefix::count_placed_count(const Footprint& footprint, int change) {
  if (footprint.everything) placed_everywhere_ += change;
  for (const auto& access : footprint.accesses) cells_[access.cell].placed += change;
}

void OrderPrefix::find_due() {
  while (!is_complete() && is_settled(due())) ++due_index_;
  now_ = is_complete() ? never : schedule_.span(due()).end;
}

}  // namespace redlin::checker
