// The operations that were called and have not ended, indexed by the cells that they may touch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/conflict.h"
#include "checker/core/schedule.h"

namespace redlin::checker {

class OpenByCell {
 public:
  struct Use {
    Access access;
    std::uint32_t client = 0;
    OperationId operation = 0;
    Position position = 0;
  };

  // `use` names the operation, and the footprint gives its cells.
  void add(const Footprint& footprint, Use use) {
    for_each_list(footprint, [&](std::vector<Use>& uses, const Access& access) {
      use.access = access;
      uses.push_back(use);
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
