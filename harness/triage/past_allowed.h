// The checker stops at the first impossible reply. If an allow file accepts that one, another may lie behind
// it, so this sets the accepted reply aside and checks the history again.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "checker/explain/explain.h"
#include "harness/report/allow.h"

namespace redlin {

// With no anomaly and no reason, the history passes.
struct Violations {
  std::vector<Explanation> allowed;
  std::optional<Explanation> unlisted;  // The first that no entry names. Nothing after it is checked.
  std::string undecided_because;        // Why some of the history was not judged.
};

// `failed` is the checker's verdict on `history`. An allowed anomaly may leave its keys in any state, so a
// later wrong reply on those keys proves no second fault, and makes the result undecided. So does running out
// of the search's time, or meeting more than `violations_max`.
Violations explain_past_allowed(const History& history, const RedisViolation& failed, const AllowList& allow,
                                const CheckOptions& options, std::size_t violations_max = SIZE_MAX);

}  // namespace redlin
