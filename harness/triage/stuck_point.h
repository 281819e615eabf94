// Puts into a report's terms how far a check has come.
#pragma once

#include <optional>

#include "checker/redis/check_progress.h"
#include "harness/report/report.h"

namespace redlin {

// Borrows its arguments. All its calls together pass over the history once.
class StuckPointFinder {
 public:
  StuckPointFinder(const History& history, const CheckProgress& progress)
      : history_(history), progress_(progress) {}

  // None until a search has started.
  std::optional<StuckPoint> find();

 private:
  const History& history_;
  const CheckProgress& progress_;
  OperationIndex ordered_count_ = 0;  // So many of the first operations are known to have a valid order.
};

}  // namespace redlin
