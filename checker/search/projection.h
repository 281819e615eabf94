// What a history says of one cell alone. If the whole is linearizable then so is each projection, and few of
// a projection's operations are open at once, so a violation that shows there is found cheaply.
//
// Whatever may write the cell from other cells' values makes its value *unknown*. It then allows every reply,
// until an operation leaves a value that does not depend on the old one. A stretch that is cut from the
// middle of a history starts unknown too.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "checker/search/searches.h"

namespace redlin::checker {

class Projections {
 public:
  Projections(Problem& problem, const Schedule& schedule, Budget& budget, const Reductions& reductions);

  // Looks at `reach` operations on the cell either side of a time. `held` are values that the caller needs
  // kept.
  std::optional<Violation> refute_near(Cell cell, std::int64_t time, std::size_t reach,
                                       std::span<const ValueId> held);
  // The first operation that touches no cell and still does not fit.
  std::optional<Violation> refute_without_cells();
  // The violation that shows earliest on any one cell.
  std::optional<Violation> refute_any();

 private:
  struct Stretch {
    std::int64_t from = std::numeric_limits<std::int64_t>::min();
    std::int64_t to = never;
  };
  std::optional<Violation> refute(Cell cell, Stretch stretch, std::span<const ValueId> held);

  Problem& problem_;
  const Schedule& schedule_;
  Budget& budget_;
  const Reductions& reductions_;
  std::vector<std::vector<OperationId>> by_cell_;  // Each by call.
  std::vector<OperationId> everywhere_;            // Those that may change any cell.
};

}  // namespace redlin::checker
