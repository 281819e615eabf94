// Refuses those of a user's commands, from a saved file or a scenario, that a target must not be sent.
#pragma once

#include <string>

#include "harness/targets/target.h"
#include "histories/format/program.h"

namespace redlin {

// The reason, or an empty string if all can be sent and the replies judged. requirements_of() checks
// separately that commands keep to their own keys.
std::string why_not_sendable(const Command& command, const TargetInfo& target);
std::string why_not_sendable(const Program& program, const TargetInfo& target);

}  // namespace redlin
