// Refutes a history by the size of one collection. Between two replies that show it, the size changes by all
// that surely falls between them, and by any part of what may.
#pragma once

#include <optional>

#include "checker/redis/collections/key_timeline.h"

namespace redlin::collections {

// Looks for a culprit among the steps that end from `from` to `to`. The evidence is the other reply, if any.
std::optional<checker::Violation> refute_by_size(const KeyTimeline& timeline, std::int64_t from,
                                                 std::int64_t to, checker::Budget& budget);

}  // namespace redlin::collections
