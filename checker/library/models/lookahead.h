// For shortcuts that prune by what later replies say. Such a search fails as soon as no order can fit, which
// may be long before the reply that is impossible.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "redlin/problem.h"

namespace redlin::checker::detail {

// Judges the operations with these spans, relying on no reply of one that is marked lost. A violation need
// not name the right culprit, but a prefix that it has must be valid.
using LookaheadJudge = std::function<Verdict(std::span<const Span>, const Options&)>;

// Finds the true culprit by halving: it judges the history up to some time, with all that ends later as lost.
Verdict judge_with_lookahead(std::span<const Span> spans, const Options& options,
                             const LookaheadJudge& judge);

// The lost operations that may as well never happen: `useless` holds for them, and for all that wait behind
// them.
std::vector<bool> dispensable(std::span<const Span> spans, const std::function<bool(OperationId)>& useless);

}  // namespace redlin::checker::detail
