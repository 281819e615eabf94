// Which of a user's own commands, from a saved file or a scenario, a target can be sent.
#pragma once

#include <string>

#include "histories/capabilities.h"
#include "protocol/command.h"

namespace redlin {

// Empty if it can be sent and its reply judged. Whether it keeps to its keys is for needs_of() to say.
std::string why_not_sendable(const Command& command, const Capabilities& capabilities);

}  // namespace redlin
