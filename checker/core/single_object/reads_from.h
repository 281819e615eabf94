// What a model's shortcut can know before any search: which write an operation must have seen.
#pragma once

#include <span>
#include <vector>

#include "redlin/problem.h"

namespace redlin::checker::detail {

// If `write` is known, both it and the operation take effect in every valid order, with no other write
// between them.
struct ReadsFrom {
  static constexpr OperationId unknown = ~OperationId{0};
  static constexpr OperationId start = unknown - 1;       // It saw the initial state.
  static constexpr OperationId impossible = unknown - 2;  // Nothing writes what it saw.
  OperationId write = unknown;
};

// Whether the reads-from relation and the times alone rule out every order, for a problem of one cell. A
// write and all that reads from it, directly or not, are consecutive in any order. So no two such stretches
// may each have to precede the other. Where every write is unique, this is the test of Gibbons and Korach.
bool refuted(const Problem& problem, std::span<const ReadsFrom> reads_from);

inline bool writes(const Footprint& footprint) {
  return !footprint.accesses.empty() && footprint.accesses[0].changes != 0;
}

}  // namespace redlin::checker::detail
