// A wrong reply that never comes again may only have followed from a fault that always does: a write that
// left a wrong value unseen, in an order or with a random pick that was chance.
#pragma once

#include <optional>

#include "harness/triage/trials.h"

namespace redlin {

// Plays the round in a fixed order, and reads the wrong reply's keys after each write. Gives the first
// failure on those keys.
std::optional<FailedRound> hidden_fault_behind(Trials& trials, const FailedRound& failure);

}  // namespace redlin
