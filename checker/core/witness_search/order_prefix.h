// The beginning of an order, and the state that it leads to. Its latest moves can be taken back.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/successors.h"
#include "checker/core/witness_search/pending_by_cell.h"

namespace redlin::checker {

// A set of cells as a 64-bit hash. A collision makes the search take back more moves than it must, which is
// safe.
using CellSet = std::uint64_t;
inline constexpr CellSet all_cells = ~CellSet{0};
constexpr CellSet set_of(Cell cell) { return CellSet{1} << (cell % 64); }

class OrderPrefix {
 public:
  // A move places an operation, or leaves out a lost one and all that its client sent later.
  struct Move {
    Placement placement;
    CellSet may_change = 0;  // The cells that could differ if this move were made later, or another way.
    std::uint32_t due_index = 0;
    std::uint32_t undo_count = 0;
  };
  static constexpr std::uint32_t left_out =
      ~std::uint32_t{0};  // In place of a Placement's successor, for a lost operation that is left out.

  OrderPrefix(const Problem& problem, const Schedule& schedule);

  [[nodiscard]] bool is_complete() const { return due_index_ == schedule_.by_end().size(); }
  // The *due* operation is the first to end of those that are neither placed nor left out. Only operations
  // that were called before it ends can be placed next.
  [[nodiscard]] std::uint32_t due_index() const { return due_index_; }
  [[nodiscard]] OperationId due() const { return schedule_.by_end()[due_index_]; }
  [[nodiscard]] std::int64_t now() const { return now_; }

  [[nodiscard]] const PendingByCell& pending() const { return pending_; }
  [[nodiscard]] ValueId value(Cell cell) const { return value_in(values_, cell); }
  [[nodiscard]] bool has_more(std::uint32_t client) const {
    return clients_[client].next < clients_[client].end;
  }
  [[nodiscard]] OperationId next_of(std::uint32_t client) const {
    return schedule_.at(clients_[client].next);
  }
  [[nodiscard]] bool is_settled(OperationId operation) const {
    const auto& client = clients_[schedule_.span(operation).client];
    return schedule_.position(operation) < client.next || schedule_.position(operation) >= client.end;
  }
  // How many placed operations touch those cells of the footprint that are in `cells`.
  [[nodiscard]] std::size_t placed_count(const Footprint& footprint, CellSet cells) const;
  // How many moves ago the cell's value last changed, counting moves that were taken back.
  [[nodiscard]] std::size_t moves_since_change(Cell cell) const;

  void place(Placement placement, std::span<const Write> writes, bool is_choice);
  void leave_out(OperationId operation);

  [[nodiscard]] std::size_t length() const { return fixed_count_ + moves_.size(); }
  [[nodiscard]] std::size_t fixed_count() const { return fixed_count_; }
  Move take_back();
  // Makes all but the last `count` moves final, so that their undo records can go.
  void fix_all_but(std::size_t count);
  [[nodiscard]] const std::vector<Placement>& fixed_order() const { return order_; }
  std::vector<Placement> take_order();

  [[nodiscard]] std::vector<ValueId> live_values() const;
  [[nodiscard]] std::uint64_t bytes() const;

 private:
  struct Client {
    Position next = 0;
    Position end = 0;
  };
  struct CellUse {
    std::uint32_t placed = 0;
    std::uint32_t changed_at = 0;
  };

  void count_placed_count(const Footprint& footprint, int change);
  void find_due();

  const Problem& problem_;
  const Schedule& schedule_;
  PendingByCell pending_;
  std::vector<Client> clients_;
  State values_;
  std::vector<CellUse> cells_;
  std::uint32_t placed_everywhere_ = 0;
  std::uint32_t due_index_ = 0;
  std::int64_t now_ = 0;

  std::vector<Move> moves_;
  std::vector<Write> undo_;
  std::size_t fixed_count_ = 0;
  std::vector<Placement> order_;
};

}  // namespace redlin::checker
