// Explains a KEYS, SCAN, RANDOMKEY or DBSIZE that the checker has refuted from the times of the writes.
#pragma once

#include "checker/explain/explain.h"
#include "checker/explain/parsed_history.h"

namespace redlin::explaining {

// The violation has a survey fault. Nothing is traced, so the kind is one of the plainest.
Explanation explain_wrong_survey(const ParsedHistory& parsed, const RedisViolation& failed);

}  // namespace redlin::explaining
