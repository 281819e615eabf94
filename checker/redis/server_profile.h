// What a history's header says of the server's configuration, completed from what its replies show.
#pragma once

#include <optional>
#include <string>

#include "checker/redis/history_check.h"

namespace redlin {

struct ServerProfile {
  Settings settings;
  bool may_refuse = false;              // A reply is a refusal, or a command can lead to one.
  bool was_busy = false;                // Some script outlasted lua-time-limit.
  bool may_hold_negative_zero = false;  // As a score.
};

ServerProfile profile_of(const History& history);

// Why a correct server might give the culprit's reply all the same, if by then it had been in a state that
// the model does not cover.
std::optional<std::string> doubt_about(const History& history, const Dialect& dialect,
                                       const ServerProfile& profile, bool has_deadlines,
                                       OperationIndex culprit);

}  // namespace redlin
