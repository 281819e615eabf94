// What a history says of one cell alone. If the whole is linearizable then so is each projection, and few of
// a projection's operations are open at once, so a violation that shows there is found cheaply.
//
// Whatever may write the cell from other cells' values makes its value *unknown*. It then allows every reply,
// until an operation leaves a value that does not depend on the old one. A stretch that is cut from the
// middle of a history starts unknown too.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "checker/core/searches.h"

namespace redlin::checker {

// Each method is given the problem or a twin of it, whose values a violation's state then names.
class Projections {
 public:
  Projections(const Problem& problem, const Schedule& schedule, Budget& budget, const Reductions& reductions);

  // Looks at `reach` operations on the cell either side of a time. The values `held` are kept.
  std::optional<Violation> refute_near(Problem& problem, Cell cell, std::int64_t time, std::size_t reach,
                                       std::span<const ValueId> held);
  // The first operation that touches no cell and still does not fit.
  std::optional<Violation> refute_without_cells(Problem& problem);
  // The violation that shows earliest on any one cell.
  std::optional<Violation> refute_any(Problem& problem);

 private:
  struct Stretch {
    std::int64_t from = std::numeric_limits<std::int64_t>::min();
    std::int64_t to = never;
  };
  std::optional<Violation> refute(Problem& problem, Cell cell, Stretch stretch,
                                  std::span<const ValueId> held);

  const Schedule& schedule_;
  Budget& budget_;
  const Reductions& reductions_;
  std::vector<std::vector<OperationId>> by_cell_;  // Each by call.
  std::vector<OperationId> everywhere_;            // Those that may change any cell.
  std::deque<OperationId> without_cells_;          // The answered ones that are not yet known to fit, by end.
};

}  // namespace redlin::checker
