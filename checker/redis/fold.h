// Runs each client's commands through the model's Connection, which leaves only the steps that reach the
// keyspace. MULTI and QUEUED replies are checked on the spot, and a transaction becomes one step.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <string>
#include <vector>

#include "checker/redis/history_check.h"
#include "model/action.h"

namespace redlin {

struct FoldedStep {
  enum class Role : std::uint8_t {
    action,
    aborted_watch,  // The action of a WATCH whose EXEC is known to abort.
    wrong,          // The connection alone shows that this reply is impossible.
    unjudgeable,    // The model cannot follow this client any further.
  };
  OperationIndex operation = 0;
  // An index into the actions, the right replies or the reasons, as the role says. A plain command in
  // database 0 has none, since most steps are such and the operation says it all.
  std::uint32_t detail = none;
  Role role = Role::action;
  Protocol protocol = Protocol::resp2;  // Of a step with no detail.

  static constexpr std::uint32_t none = ~std::uint32_t{0};
};

struct Folded {
  // In the history's order. A watch that no EXEC checks is left out, with the command that ends it.
  std::vector<FoldedStep> steps;
  std::deque<model::Action> actions;
  std::vector<Reply> right_replies;
  std::vector<std::string> reasons;
  // The time of the last reply or call. Nobody sees what a lost operation does after it.
  std::int64_t end_ns = std::numeric_limits<std::int64_t>::min();

  // For a step that has an action. The result may be `buffer`.
  const model::Action& action(const FoldedStep& step, const History& history, model::Action& buffer) const {
    if (step.detail != FoldedStep::none) return actions[step.detail];
    buffer.command = history.operations[step.operation].command;
    buffer.protocol = step.protocol;
    return buffer;
  }
};

Folded fold(const History& history, const Dialect& dialect, const Settings& settings);

inline const Reply* observed_reply(const Operation& operation) {
  return operation.reply ? &*operation.reply : nullptr;
}

}  // namespace redlin
