// Chooses the few operations that a report shows for a diagnosis.
#pragma once

#include <vector>

#include "checker/explain/violation_context.h"

namespace redlin::explaining {

// The few latest writes that gave the wrong command's keys their values, the last one first. Racers
// are those that were concurrent with the culprit.
std::vector<TracedEffect> writes_behind(const ViolationContext& context, bool with_racers);

// Adds the other requests whose replies are needed to rule out every order. They are found by ignoring
// replies and checking again. Unlike deleting a write, ignoring a reply cannot create a violation.
void add_observers(ViolationContext& context, Diagnosis& diagnosis);

// The diagnosis's evidence and the culprit, with the writes behind the wrong reply, and the MULTI, WATCH and
// SELECT commands that a reader needs to follow them. In the history's order.
std::vector<OperationIndex> complete_evidence(const ViolationContext& context, const Diagnosis& diagnosis);

}  // namespace redlin::explaining
