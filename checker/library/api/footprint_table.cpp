#include <algorithm>

#include "redlin/detail/erased_model.h"

namespace redlin::checker::detail {

Footprint FootprintTable::footprint(OperationId operation) const {
  const auto own = accesses_of(operation);
  const bool reads =
      std::all_of(own.begin(), own.end(), [](const Access& access) { return access.changes == 0; });
  return {.accesses = own, .eager = reads};
}

void FootprintTable::add_access(Cell cell, Effect effect) {
  cell_count = std::max(cell_count, cell + 1);
  switch (effect) {
    case Effect::writes:
      return accesses.push_back(Access::write(cell));
    case Effect::reads:
      return accesses.push_back(Access::read(cell));
    case Effect::overwrites:
      return accesses.push_back(Access::overwrite(cell));
    case Effect::commutes:
      return accesses.push_back({.cell = cell, .observes = 0, .changes = Access::all});
  }
}

void FootprintTable::add_operation(OperationId operation, const Span& span) {
  operations.push_back(operation);
  spans.push_back(span);
  access_ends.push_back(static_cast<std::uint32_t>(accesses.size()));
}

}  // namespace redlin::checker::detail
