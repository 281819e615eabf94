// For each cell, the operations not yet placed that may touch it, in the order of their calls.
#pragma once

#include <cstdint>
#include <vector>

#include "checker/core/schedule.h"

namespace redlin::checker {

class PendingByCell {
 public:
  // Names the list of the operations that may touch any cell. They are in no other list.
  static constexpr Cell everywhere = ~Cell{0};

  struct Use {
    OperationId operation = 0;
    std::uint32_t previous = 0;
    std::uint32_t next = 0;
    std::uint8_t observes = 0;
    std::uint8_t changes = 0;
  };

  PendingByCell(const Problem& problem, const Schedule& schedule);

  [[nodiscard]] Cell cell_count() const { return list_count_ - 1; }

  // Visits a cell's list until `visit` returns false. The lists must not change meanwhile.
  template <class Visit>
  void walk(Cell cell, Visit visit) const {
    const std::uint32_t list = cell + 1;
    if (list >= list_count_) return;
    for (auto use = uses_[list].next; use != list && visit(uses_[use]);) use = uses_[use].next;
  }

  // put_back() must undo take() in reverse order.
  void take(OperationId operation) {
    for (auto use = first_use_[operation]; use < first_use_[operation + 1]; ++use) {
      uses_[uses_[use].previous].next = uses_[use].next;
      uses_[uses_[use].next].previous = uses_[use].previous;
    }
  }
  void put_back(OperationId operation) {
    for (auto use = first_use_[operation]; use < first_use_[operation + 1]; ++use) link(use);
  }

  [[nodiscard]] std::uint64_t bytes() const { return uses_.size() * sizeof(Use); }

 private:
  void link(std::uint32_t use) { uses_[uses_[use].previous].next = uses_[uses_[use].next].previous = use; }

  std::uint32_t list_count_ = 1;
  std::vector<Use> uses_;  // Circular doubly linked lists. The first entries are their heads.
  std::vector<std::uint32_t> first_use_;
};

}  // namespace redlin::checker
