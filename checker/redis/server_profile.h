// What a history's header says of the server's configuration, completed from what its replies show.
#pragma once

#include "checker/redis/history_check.h"

namespace redlin {

struct ServerProfile {
  Settings settings;
  bool may_refuse = false;              // A reply is a refusal, or a command can lead to one.
  bool was_busy = false;                // Some script outlasted lua-time-limit.
  bool may_hold_negative_zero = false;  // As a score.
};

ServerProfile profile_of(const History& history, const Dialect& dialect);

}  // namespace redlin
