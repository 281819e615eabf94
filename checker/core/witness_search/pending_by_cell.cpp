#include "checker/core/witness_search/pending_by_cell.h"

#include <algorithm>

namespace redlin::checker {

Lanes::Lanes(const Problem& problem, const Schedule& schedule) : first_use_(schedule.size() + 1) {
  for (OperationId operation = 0; operation < schedule.size(); ++operation) {
    const auto footprint = problem.footprint(operation);
    for (const auto& access : footprint.accesses) lane_count_ = std::max(lane_count_, access.cell + 2);
    const auto count = footprint.everything ? 1 : footprint.accesses.size();
    first_use_[operation + 1] = first_use_[operation] + static_cast<std::uint32_t>(count);
  }
  for (auto& first : first_use_) first += lane_count_;
  uses_.resize(first_use_.back());
  for (std::uint32_t lane = 0; lane < lane_count_; ++lane) uses_[lane] = {0, lane, lane};

  for (const auto operation : schedule.by_call()) {
    auto use = first_use_[operation];
    const auto append = [&](const Access& access) {
      const std::uint32_t lane = access.cell + 1;
      uses_[use] = {operation, uses_[lane].previous, lane, access.observes, access.changes};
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
