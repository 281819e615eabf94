// The first reply that no order explains may be a right one, which waits for a write whose own reply is wrong
// and comes later. This finds that write by experiment: it is the one that all other replies fit without.
#pragma once

#include "checker/explain/violation_context.h"

namespace redlin::explaining {

// Adds it to the sentence and the evidence, if there is one.
void add_likelier_culprit(ViolationContext& context, Diagnosis& diagnosis);

}  // namespace redlin::explaining
