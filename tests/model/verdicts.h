#pragma once

#include <string>

#include "checker/redis/history_check.h"
#include "protocol/text.h"

namespace redlin::test {

// "pass", or "fail" or "undecided" and then why.
inline std::string verdict_of(const History& history, const Dialect* dialect = nullptr) {
  const RedisVerdict judgement = check_history(history, {.dialect = dialect});
  if (const auto* unjudged = std::get_if<checker::Undecided>(&judgement))
    return "undecided: " + unjudged->reason;
  const auto* failed = std::get_if<RedisViolation>(&judgement);
  if (failed == nullptr) return "pass";
  const Operation& culprit = history.operations[failed->culprit];
  std::string text = "fail at " + std::to_string(failed->culprit) + ": " +
                     show_command(culprit.command.args(), 300) + " gave " +
                     (culprit.reply ? show_reply(*culprit.reply, 300) : "nothing");
  for (const Reply& allowed : failed->allowed) text += ", not " + show_reply(allowed);
  return text;
}

}  // namespace redlin::test
