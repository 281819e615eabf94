#include "checker/core/witness_search/pending_by_cell.h"

#include <algorithm>

namespace redlin::checker {

PendingByCell::PendingByCell(const Problem& problem, const Schedule& schedule)
    : first_use_(schedule.size() + 1) {
  for (OperationId operation = 0; operation < schedule.size(); ++operation) {
    const auto footprint = problem.footprint(operation);
    for (const auto& access : footprint.accesses) list_count_ = std::max(list_count_, access.cell + 2);
    const auto count = footprint.everything ? 1 : footprint.accesses.size();
    first_use_[operation + 1] = first_use_[operation] + static_cast<std::uint32_t>(count);
  }
  for (auto& first : first_use_) first += list_count_;
  uses_.resize(first_use_.back());
  for (std::uint32_t list = 0; list < list_count_; ++list) uses_[list] = {0, list, list};

  for (const auto operation : schedule.by_call()) {
    auto use = first_use_[operation];
    const auto append = [&](const Access& access) {
      const std::uint32_t list = access.cell + 1;
      uses_[use] = {operation, uses_[list].previous, list, access.observes, access.changes};
      link(use++);
    };
    const auto footprint = problem.footprint(operation);
    if (footprint.everything) {
      append(Access::write(everywhere));
    } else {
      std::ranges::for_each(footprint.accesses, append);
    }
  }
}

}  // namespace redlin::checker
