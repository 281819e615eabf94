// The interface of checker/redis. A Redis history goes in, and a verdict comes out. It presents the history
// to checker/core as a Problem whose steps are those of the reference model, and touches no file or server.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "checker/redis/surveys/survey_fault.h"
#include "histories/format/history.h"
#include "protocol/dialect.h"
#include "redlin/problem.h"

namespace redlin {

class CheckProgress;

struct CheckOptions {
  checker::Options search;
  const Dialect* dialect = nullptr;   // Null: the one that the history's header selects.
  CheckProgress* progress = nullptr;  // Unless null, it is kept up to date. See check_progress.h.
  bool judges_messages = true;        // If not, any messages and any counts of subscribers will do.
};

// An index into History::operations.
using OperationIndex = std::uint32_t;

// A subscriber did not get what the model sends it.
struct MessageFault {
  std::uint32_t client = 0;
  std::optional<Reply> due;    // The message that should have come next, if any.
  OperationIndex instead = 0;  // The message or the reply that it got.
};

// Orders, here and in a checker::Linearizable, list the operations that reach the keyspace. An EXEC stands
// for its whole transaction.
struct RedisViolation {
  OperationIndex culprit = 0;         // The first reply that no order explains.
  std::vector<Reply> allowed;         // Some replies that the model allows in its place.
  std::vector<OperationIndex> order;  // A valid order of all that returned before it.
  // In a history too hard to search whole, the violation may be shown on one key alone. The culprit and the
  // order then speak of that key only.
  bool on_one_key = false;
  std::optional<SurveyFault> survey_fault;    // If the times alone refute the culprit's KEYS, SCAN or DBSIZE.
  std::vector<OperationIndex> evidence;       // A few others that the proof rests on, if it can name them.
  std::optional<MessageFault> message_fault;  // If the culprit meets one at the end of the order.
  // The history that all this speaks of, if it was changed: see unknown/judged_part.h and replicas.h.
  std::shared_ptr<const History> judged_part;
};
using RedisVerdict = std::variant<checker::Linearizable, RedisViolation, checker::Undecided>;

// Safe to call from several threads at once.
RedisVerdict check_history(const History& history, const CheckOptions& options = {});

}  // namespace redlin
