// Chooses the few operations that show a finding.
#pragma once

#include <vector>

#include "checker/explain/inquiry.h"

namespace redlin::explaining {

// The few latest writes that gave the wrong command's keys their values, the last one first.
std::vector<Use> writes_behind(const Inquiry& inquiry);

// The requests whose replies the violation needs, beside the finding's own. It only ever forgets replies,
// which cannot invent a violation as deleting a write can.
std::vector<OperationIndex> find_observers(Inquiry& inquiry, const Finding& finding);

// The finding's evidence with its culprit, and all that it takes to read them: their transactions, watches
// and databases. In the history's order.
std::vector<OperationIndex> complete_evidence(const Inquiry& inquiry, const Finding& finding);

}  // namespace redlin::explaining
