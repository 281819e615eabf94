// Finds the steps that a search cannot follow with certainty: scripts whose keys or clock readings are not
// known, and every step that may depend on what those wrote.
//
// An uncertain step writes no key that a certain one uses. So a valid order of the whole history is a valid
// order of the certain steps alone, and a violation among those is a violation of the whole.
#pragma once

#include <vector>

#include "checker/redis/fold.h"
#include "checker/redis/script_index.h"

namespace redlin {

// Both vectors are indexed like Folded::steps.
struct UncertainSteps {
  std::vector<bool> is_uncertain;
  // It is uncertain, and reads the clock or a stored reading of it. A certain script may store its reading,
  // but no certain step ever looks at that.
  std::vector<bool> needs_clock;
  bool spoils_messages = false;  // An uncertain step may publish, or is a subscriber's.
};

UncertainSteps find_uncertain_steps(const History& history, const Folded& folded, ScriptIndex& scripts);

Folded certain_part(const Folded& folded, const UncertainSteps& steps);

}  // namespace redlin
