// Which of a user's own commands, from a saved file or a scenario, a target can be sent.
#pragma once

#include <string>

#include "harness/targets/target.h"
#include "histories/format/program.h"

namespace redlin {

// Each is empty if all can be sent and the replies judged. Whether a command keeps to its keys is for
// requirements_of() to say.
std::string why_not_sendable(const Command& command, const TargetInfo& target);
std::string why_not_sendable(const Program& program, const TargetInfo& target);

}  // namespace redlin
