// Searches a problem of one cell, where every write conflicts with every other and nothing can be factored.
//
// Keeping all possible states, as the frontier search does, then costs 2^n for n open writes, while one
// witness is often easy to find. So it uses a complete depth-first search.
#pragma once

#include <functional>

#include "checker/core/searches.h"
#include "checker/core/single_object/reads_from.h"

namespace redlin::checker::detail {

// Either may be empty.
struct Hints {
  // Whether two operations differ in nothing but their times.
  std::function<bool(OperationId, OperationId)> alike;
  // By operation. With these, a violation's culprit may come too early.
  std::span<const ReadsFrom> reads_from;
};

// For both, a lost operation with an end must be its client's last.
Verdict search_single_object(Problem& problem, const Options& options, const Hints& hints = {});
SearchResult search_depth_first(Problem& problem, const Schedule& schedule, Budget& budget,
                                const Hints& hints);

}  // namespace redlin::checker::detail
