#include "protocol/transaction_parser.h"

namespace redlin {

TransactionRole TransactionParser::next(const Command& command, const Reply* reply) {
  const Error* error = reply != nullptr ? reply->as<Error>() : nullptr;
  const auto accepted = [&](std::string_view name, bool takes_keys = false) {
    return is_word(command[0], name) &&
           (reply != nullptr ? error == nullptr : takes_keys == (command.size() > 1));
  };
  // Even an EXEC that is refused ends the transaction.
  const bool is_exec = is_word(command[0], "EXEC");
  if (in_multi_) {
    if (!is_exec && !accepted("DISCARD") && !accepted("RESET"))
      return reply == nullptr || reply->is<Status>() ? TransactionRole::queued : TransactionRole::rejected;
    in_multi_ = is_watching_ = false;
    return TransactionRole::ending;
  }
  if (is_exec || is_word(command[0], "DISCARD")) {
    // Redis also drops the watch when it refuses an EXEC outright.
    if (is_exec && error != nullptr && error->code() == "EXECABORT") is_watching_ = false;
    return TransactionRole::stray;
  }
  in_multi_ = accepted("MULTI");
  if (in_multi_) return TransactionRole::multi;
  const bool watches = accepted("WATCH", true);
  if (!watches && !accepted("UNWATCH") && !accepted("RESET")) return TransactionRole::command;
  is_watching_ = watches;
  return watches ? TransactionRole::watch : TransactionRole::unwatch;
}

}  // namespace redlin
