// Finds the surveys whose replies go against what is known of the keys in every order.
#pragma once

#include "checker/redis/fold.h"
#include "checker/redis/plan.h"

namespace redlin {

// Each gives a fault to those of the plan's surveying steps that it refutes. The plan has a presence index.

// For replies that the model would reject in every state that can occur.
void refute_survey_replies(Plan& plan);
// For the last page of a scan that misses a key, although the key was alive from the first page on. The model
// sees one page at a time, and cannot tell.
void refute_paged_scans(const History& history, const Folded& folded, Plan& plan);

}  // namespace redlin
