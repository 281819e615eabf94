#include "checker/redis/unknown/unmodelled_commands.h"

#include <utility>

#include "checker/redis/fold.h"
#include "model/connection.h"
#include "protocol/transaction_parser.h"
#include "protocol/unmodelled.h"

namespace redlin {
namespace {

// None for a command that the model can judge, as it can one that the server did not know.
std::optional<std::string> why_replaced(const Operation& operation, const Dialect& dialect,
                                        const Settings& settings) {
  const Args args = operation.command.args();
  const CommandSpec* spec = find_command(args);
  if (operation.is_push || (spec != nullptr && !is_container(*spec)) ||
      unmodelled_writes(args).reach == UnmodelledWrites::Reach::server)
    return std::nullopt;
  try {
    require_covered_if_unanswered(operation);
    model::Connection(0).receive(operation.command, dialect, observed_reply(operation), settings);
  } catch (model::Unjudgeable& unjudgeable) {
    return std::move(unjudgeable.reason);
  }
  return std::nullopt;
}

}  // namespace

void turn_into_discard(Operation& exec) {
  exec.command = {"DISCARD"};
  exec.reply = Status{"OK"};
}

std::map<OperationIndex, std::string> replace_unmodelled_commands(History& history, const Dialect& dialect,
                                                                  const Settings& settings) {
  struct Client {
    TransactionParser parser;
    bool has_replaced_in_multi = false;
  };
  std::map<std::uint32_t, Client> clients;
  std::map<OperationIndex, std::string> reasons;
  for (OperationIndex index = 0; index < history.operations.size(); ++index) {
    Operation& operation = history.operations[index];
    if (operation.is_push) continue;
    Client& client = clients[operation.client];
    const TransactionRole role = client.parser.next(operation.command, observed_reply(operation));
    const bool failed = operation.reply && operation.reply->is<Error>();
    // Which refusals a transaction can get depends on all that it has queued.
    if (role == TransactionRole::ending && std::exchange(client.has_replaced_in_multi, false) && failed) {
      turn_into_discard(operation);
      reasons[index] = "it was refused, and has a command that the model does not cover";
      continue;
    }
    auto reason = why_replaced(operation, dialect, settings);
    // One that runs at once inside MULTI may be a fork's way to control transactions.
    if (!reason || (role == TransactionRole::rejected && !failed)) continue;
    reasons[index] = *std::move(reason);
    client.has_replaced_in_multi |= client.parser.in_multi();
    operation.command = role == TransactionRole::rejected ? Command{"NOSUCH"} : stand_in_command();
    if (role != TransactionRole::queued) operation.reply.reset();
  }
  return reasons;
}

}  // namespace redlin
