// Narrows each survey from every key to those that can make a difference to it. The times of a key's writes
// nearly always settle whether it exists during a survey, whatever the order. Such a key is left out of the
// footprint, and the store answers for it from the plan's presence index.
#pragma once

#include "checker/redis/redis_problem.h"

namespace redlin {

enum class SurveyFootprints : std::uint8_t {
  whole,  // Only refutes scans of several pages. For the plain search, which is the oracle of the rest.
  narrowed,
};

// If a script of the plan is only assumed to keep to its keys, a step that breaks the assumption throws
// UnplannedWrite.
void plan_surveys(const CheckInput& input, Plan& plan, SurveyFootprints footprints);

}  // namespace redlin
