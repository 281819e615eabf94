// Splits a history into parts that can be judged alone, and joins their orders again.
//
// Linearizability is local: a history passes if each object's own history does. That fails where a client's
// order says more than the clock, so a pipeline ties its operations together, as a shared key does.
#pragma once

#include <cstdint>
#include <vector>

#include "redlin/detail/erased_model.h"

namespace redlin::checker::detail {

// Each part lists its operations by call, and numbers its cells and clients from 0. A client ends with its
// first lost operation.
std::vector<FootprintTable> split(const ErasedModel& erased);

// Of lost operations with the same input, whichever was called first may as well take effect first. Putting
// them on one client leaves the search n + 1 choices of which took effect, and not 2^n.
FootprintTable queue_up_identical_lost(const ErasedModel& erased, FootprintTable part);

// One valid order of all that the parts' orders place by `time`.
std::vector<OperationId> merge_orders(const FootprintTable& whole, const std::vector<Result::Part>& parts,
                                      std::int64_t time);

// The witness, the prefix before the violation, or nothing.
std::span<const OperationId> order_of(const Verdict& verdict);

}  // namespace redlin::checker::detail
