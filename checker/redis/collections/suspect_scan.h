// Finds the elements worth a projection anywhere in a key's history, with no order to go by. It is for a
// history in which the witness search does not get as far as the violation.
#pragma once

#include <vector>

#include "checker/redis/collections/element_state.h"

namespace redlin::collections {

struct Suspicion {
  checker::OperationId step = 0;
  ChosenElements elements;
};

// Takes about linear time. A valid history gives few. They stand by the end of their steps.
std::vector<Suspicion> scan_for_suspects(const KeyFacts& key, checker::Budget& budget);

}  // namespace redlin::collections
