// Chooses the few operations that show a finding.
#pragma once

#include <vector>

#include "checker/explain/violation_context.h"

namespace redlin::explaining {

// The few latest writes that gave the wrong command's keys their values, the last one first.
std::vector<TracedEffect> writes_behind(const ViolationContext& context);

// The requests whose replies the violation needs, beside the finding's own. It only ever forgets replies,
// which cannot invent a violation as deleting a write can.
std::vector<OperationIndex> find_observers(ViolationContext& context, const Diagnosis& diagnosis);

// The finding's evidence with its culprit, and all that it takes to read them: their transactions, watches
// and databases. In the history's order.
std::vector<OperationIndex> complete_evidence(const ViolationContext& context, const Diagnosis& diagnosis);

}  // namespace redlin::explaining
