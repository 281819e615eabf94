// Finds the passwords that a run is given, so that no output need show them.
#pragma once

#include <string>
#include <vector>

#include "harness/targets/target.h"

namespace redlin {

// Those of the URLs and the environment, and those in the --spawn command: after a name such as --requirepass
// or REDIS_PASSWORD=, in an ACL rule, or in a URL. The longest come first, as one may contain another.
std::vector<std::string> passwords_in(const TargetOptions& options);

}  // namespace redlin
