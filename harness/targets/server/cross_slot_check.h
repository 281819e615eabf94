// Checks that a cluster refuses a transaction across two slots. No round can, as a round's keys share a slot.
#pragma once

#include <optional>
#include <string>

#include "harness/targets/server/deployment.h"

namespace redlin {

// Queues writes to two slots in one transaction. Gives the history if that was neither refused nor applied
// whole. Both prefixes hold a hash tag. Throws TransportFailure.
std::optional<Recording> try_cross_slot_transaction(Deployment& deployment, const std::string& first_prefix,
                                                    const std::string& second_prefix);

}  // namespace redlin
