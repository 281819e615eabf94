// Tries projections onto the elements near a dead end, the likeliest first.
#pragma once

#include <optional>

#include "checker/core/cell_contents.h"
#include "checker/redis/collections/key_timeline.h"
#include "model/key_state.h"

namespace redlin::collections {

struct ElementSearchScope {
  checker::OperationId due = 0;
  std::span<const checker::OperationId> near;  // The steps around the dead end, by call.
  std::int64_t to = 0;                         // A culprit must end by this time.
  std::uint32_t effort = 0;
};

// `held` is the key's state at the dead end. Of the violations that it finds, it returns the earliest.
std::optional<checker::Violation> refute_by_likely_elements(KeyTimeline& timeline,
                                                            const model::KeyState& held,
                                                            const ElementSearchScope& scope,
                                                            checker::Budget& budget);

}  // namespace redlin::collections
