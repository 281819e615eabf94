// Searches a problem of one cell, where every write conflicts with every other and nothing can be factored.
//
// Keeping all possible states, as the sweep does, then costs 2^n for n open writes, while one witness is
// often easy to find. So a depth-first search and the sweep take turns, each longer than the last.
#pragma once

#include <functional>

#include "checker/search/searches.h"

namespace redlin::checker::detail {

// Whether two answered operations differ in nothing but their times.
using Alike = std::function<bool(OperationId, OperationId)>;

// For both, a lost operation with an end must be its client's last. `alike` may be empty.
Verdict search_one_object(Problem& problem, const Options& options, const Alike& alike = {});
Finding dive(Problem& problem, const Schedule& schedule, Budget& budget, const Alike& alike);

}  // namespace redlin::checker::detail
