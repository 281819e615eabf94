// A server can be in states that the model does not cover, such as the middle of a script that has outlasted
// lua-time-limit. A reply that the model forbids after that is no proof of an anomaly.
#pragma once

#include <optional>
#include <string>

#include "checker/redis/server_profile.h"

namespace redlin {

// Describes such a state, if the server may have been in one by the time that the culprit returned.
std::optional<std::string> find_unmodelled_state(const History& history, const Dialect& dialect,
                                                 const ServerProfile& profile, bool has_deadlines,
                                                 OperationIndex culprit);

// Why the starting state is not the one that was meant, if the model answers one of its commands with an
// error.
std::optional<std::string> find_failing_start(const History& history, const Dialect& dialect);

}  // namespace redlin
