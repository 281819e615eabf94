// Picks from a long order just the requests that determine some keys, so that the rest need not be run.
#pragma once

#include <span>
#include <vector>

#include "checker/explain/parsed_history.h"

namespace redlin::explaining {

// The requests of `order` that must run to get `keys` right at its end, cut down to the commands that matter.
// It goes on to include the `writes_wanted` latest writes of each key, even if they were overwritten.
std::vector<AtomicRequest> slice(const ParsedHistory& parsed, std::span<const OperationIndex> order,
                                 const QualifiedKeys& keys, std::size_t writes_wanted = 0);

// The requests of an order from the checker, each once, named by its last operation.
std::vector<OperationIndex> requests_in(const ParsedHistory& parsed, std::span<const OperationIndex> order);

}  // namespace redlin::explaining
