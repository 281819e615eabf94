// Refutes a history by one cell alone. If the whole is linearizable then so is its projection onto each cell,
// and few of a projection's operations overlap, so a violation that shows there is found cheaply.
//
// An operation that may write the cell from other cells' values makes its value *unknown*. An unknown value
// allows every reply, until an operation leaves a value that does not depend on the old one. A stretch that
// is cut from the middle of a history starts unknown too.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "checker/core/searches.h"

namespace redlin::checker {

// Each method takes the problem or a clone of it. A violation's state uses the value numbers of the one
// given.
class Projections {
 public:
  Projections(const Problem& problem, const Schedule& schedule, Budget& budget, const Reductions& reductions);

  // Projects only the `reach` operations on the cell before and after a time. The values `held` are not
  // dropped.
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
