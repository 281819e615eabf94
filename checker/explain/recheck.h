// Checks a changed copy of a history again, with a budget in steps so that the answer never depends on how
// busy the machine is.
#pragma once

#include <cstdint>

#include "checker/redis/history_check.h"

namespace redlin::explaining {

// For a whole history of up to short_history_max operations.
inline constexpr std::uint64_t recheck_steps_max = 500'000;

// Of `options`, it uses only the dialect. Messages are not judged, as a copy may lack their publishers.
RedisVerdict check_within(std::uint64_t steps, const History& history, const CheckOptions& options);

// The operation still takes effect, but any reply will do. An EXEC that ran nothing becomes a DISCARD, so
// that it still runs nothing.
void forget_reply(Operation& operation);

}  // namespace redlin::explaining
