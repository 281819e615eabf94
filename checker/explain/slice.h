// Picks from a long order the requests that a question depends on.
#pragma once

#include <span>
#include <vector>

#include "checker/explain/parsed_history.h"

namespace redlin::explaining {

// The requests of `order` that must run to get `keys` right at its end, cut down to the commands that matter.
// It goes on to include the `writes_wanted` latest writes of each key, even if they were overwritten.
std::vector<AtomicRequest> slice(const ParsedHistory& parsed, std::span<const OperationIndex> order,
                                 const QualifiedKeys& keys, std::size_t writes_wanted = 0);

// Each request of a witness once, by its last operation.
std::vector<OperationIndex> requests_in(const ParsedHistory& parsed, std::span<const OperationIndex> order);

}  // namespace redlin::explaining
