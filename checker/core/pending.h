// The operations that were called and have not ended, indexed by the cells that they may touch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/schedule.h"

namespace redlin::checker {

inline bool conflict(const Access& left, const Access& right) {
  return ((left.changes & right.observes) | (left.observes & right.changes)) != 0;
}

inline bool conflict(const Footprint& left, const Footprint& right) {
  if (left.everything || right.everything) return true;
  return std::ranges::any_of(left.accesses, [&](const Access& mine) {
    return std::ranges::any_of(right.accesses, [&](const Access& theirs) {
      return mine.cell == theirs.cell && conflict(mine, theirs);
    });
  });
}

class Pending {
 public:
  struct Use {
    Access access;
    std::uint32_t client = 0;
    OperationId operation = 0;
    Position position = 0;
    // It is the last of several that its client has open, which use the cell alike and are not listed.
    bool stands_for_more = false;
  };

  // `use` says who, and the footprint where. A deep pipeline is `folded`, or each step would walk all of it.
  void add(const Footprint& footprint, Use use, bool folded) {
    for_each_list(footprint, [&](std::vector<Use>& uses, const Access& access) {
      use.access = access;
      use.stands_for_more = folded;
      const auto alike = !folded ? uses.end() : std::ranges::find_if(uses, [&](const Use& other) {
        return other.stands_for_more && other.client == use.client &&
               other.access.observes == access.observes && other.access.changes == access.changes;
      });
      if (alike == uses.end()) {
        uses.push_back(use);
      } else {
        *alike = use;
      }
    });
  }

  void remove(const Footprint& footprint, OperationId operation) {
    for_each_list(footprint, [&](std::vector<Use>& uses, const Access&) {
      const auto use = std::ranges::find(uses, operation, &Use::operation);
      if (use != uses.end()) uses.erase(use);
    });
  }

  [[nodiscard]] std::span<const Use> on(Cell cell) const {
    return cell < by_cell_.size() ? std::span(by_cell_[cell]) : std::span<const Use>();
  }
  // Those that may touch any cell.
  [[nodiscard]] std::span<const Use> everywhere() const { return everywhere_; }

 private:
  template <class Visit>
  void for_each_list(const Footprint& footprint, Visit visit) {
    if (footprint.everything) return visit(everywhere_, Access::write(0));
    for (const auto& access : footprint.accesses) {
      if (access.cell >= by_cell_.size()) by_cell_.resize(access.cell + 1);
      visit(by_cell_[access.cell], access);
    }
  }

  std::vector<std::vector<Use>> by_cell_;
  std::vector<Use> everywhere_;
};

}  // namespace redlin::checker
