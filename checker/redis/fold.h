// Runs each client's commands through the model's Connection, which leaves only the steps that reach the
// keyspace. MULTI and QUEUED replies are checked on the spot, and a transaction becomes one step.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <string>
#include <vector>

#include "checker/redis/channels/subscribers.h"
#include "checker/redis/history_check.h"
#include "model/action.h"
#include "protocol/command_table.h"

namespace redlin {

struct FoldedStep {
  enum class Role : std::uint8_t {
    action,
    aborted_watch,  // The action of a WATCH whose EXEC is known to abort.
    wrong,          // The connection alone shows that this reply is impossible.
    unjudgeable,    // The model cannot follow this client any further.
    // These three have no action, and concern only their client's subscriptions.
    turn,     // The connection answers a command, in its turn among the messages.
    message,  // A message has come, so it was published.
    leaving,  // The connection has closed, and the server may notice. `operation` is its last command.
    // For the last two, `detail` counts those of its role before it: of its client, and of all clients.
  };
  OperationIndex operation = 0;
  // An index into the actions, the right replies or the reasons, as the role says. A plain command in
  // database 0 has none, since most steps are such and the operation says it all.
  std::uint32_t detail = none;
  Role role = Role::action;
  Protocol protocol = Protocol::resp2;  // Of a step with no detail.

  static constexpr std::uint32_t none = ~std::uint32_t{0};

  [[nodiscard]] bool has_action() const { return role <= Role::aborted_watch; }
  [[nodiscard]] bool is_of_subscriber() const { return role >= Role::turn; }
};

struct Folded {
  // In the history's order. A watch that no EXEC checks is left out, with the command that ends it. The
  // steps of messages and of leaving come last, as they are in no client's order.
  std::vector<FoldedStep> steps;
  std::deque<model::Action> actions;
  std::vector<Reply> right_replies;
  std::vector<std::string> reasons;
  std::vector<RecordedSubscriber> subscribers;  // By client.
  bool judges_messages = true;  // If not, it has no subscribers, and any count of them will do.
  // The time of the last reply or call. Nobody sees what a lost operation does after it.
  std::int64_t end_ns = std::numeric_limits<std::int64_t>::min();

  // Null for a client that never subscribes.
  [[nodiscard]] const RecordedSubscriber* subscriber_of(std::uint32_t client) const {
    const auto found = std::ranges::lower_bound(subscribers, client, {}, &RecordedSubscriber::client);
    return found != subscribers.end() && found->client == client ? &*found : nullptr;
  }
  void forget_subscribers() {
    std::erase_if(steps, [](const FoldedStep& step) { return step.is_of_subscriber(); });
    subscribers.clear();
    judges_messages = false;
  }

  // For a step that has an action. The result may be `buffer`.
  const model::Action& action(const FoldedStep& step, const History& history, model::Action& buffer) const {
    if (step.detail != FoldedStep::none) return actions[step.detail];
    buffer.command = history.operations[step.operation].command;
    buffer.protocol = step.protocol;
    return buffer;
  }
};

Folded fold(const History& history, const Dialect& dialect, const Settings& settings);

// An unknown command may belong to a module. With no reply nothing shows that the server refused it, so this
// throws Unjudgeable.
void require_covered_if_unanswered(const Operation& operation);

// Calls `visit` with each command that the action may have run, and its reply if that is known.
template <class Visit>
void for_each_sent_command(const model::Action& action, const Reply* reply, Visit visit) {
  if (action.kind == model::Action::Kind::command) return visit(action.command, reply);
  const auto* replies = reply != nullptr ? reply->as<Array>() : nullptr;
  if (reply != nullptr && replies == nullptr) return;
  for (std::size_t i = 0; i < action.queue.size(); ++i)
    visit(action.queue[i], replies != nullptr && i < replies->size() ? &(*replies)[i] : nullptr);
}

// The same with the row and the arguments of each, for those that the table accepts.
template <class Visit>
void for_each_command_run(const model::Action& action, const Reply* reply, Visit visit) {
  for_each_sent_command(action, reply, [&](const Command& command, const Reply* own_reply) {
    const CommandSpec* spec = find_command(command.args());
    if (spec != nullptr && spec->accepts_count(command.size())) visit(*spec, command.args(), own_reply);
  });
}

inline const Reply* observed_reply(const Operation& operation) {
  return operation.reply ? &*operation.reply : nullptr;
}

}  // namespace redlin
