// Turns a Redis history into a timeline: a window of it, if it is large.
#pragma once

#include <optional>
#include <span>

#include "checker/redis/history_check.h"
#include "redlin/timeline.h"

namespace redlin {

namespace explaining {
struct TraceCheckpoint;
}

struct Highlights {
  std::span<const OperationIndex> evidence;
  std::optional<OperationIndex> culprit;
  std::span<const Reply> allowed;
  const explaining::TraceCheckpoint* checkpoint = nullptr;  // The explanation's, if there is one.
};

// With a valid order, and the keys' states along it. The window lies around the culprit, or at the start.
checker::Timeline draw_history(const History& history, std::span<const OperationIndex> order,
                               const Highlights& highlights, const CheckOptions& options);

// With no order. The evidence is the last few operations: those up to the culprit, if there is one.
checker::Timeline draw_unjudged(const History& history, std::optional<OperationIndex> culprit,
                                std::span<const Reply> expected);

// For a scenario, whose replies are legal although its own test fails at the operation `failing`. The
// evidence is as for draw_unjudged(). It has an order and the keys' states if the checker soon finds an
// order.
checker::Timeline draw_scenario(const History& history, std::optional<OperationIndex> failing);

}  // namespace redlin
