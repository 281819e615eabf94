#include "histories/workload/generated_ids.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "protocol/transaction_parser.h"

namespace redlin {
namespace {

// How many arguments an option of XADD takes up, with its own name. Zero for any other word, and
// for IDMP and IDMPAUTO, which take no ID but `*`.
std::size_t xadd_option_length(Args rest) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return is_word(rest[0], word); });
  };
  if (is_one_of({"NOMKSTREAM", "KEEPREF", "DELREF", "ACKED"})) return 1;
  if (is_one_of({"LIMIT"})) return 2;
  if (is_one_of({"MAXLEN", "MINID"})) return rest.size() > 1 && (rest[1] == "=" || rest[1] == "~") ? 3 : 2;
  return 0;
}

// By the index of its operation, the ID that each XADD with a `*` was given.
std::map<std::size_t, std::string_view> generated_ids(const History& history) {
  std::map<std::size_t, std::string_view> ids;
  const auto note = [&](std::size_t index, const Reply& reply) {
    if (reply.is<Bulk>() && with_entry_id(history.operations[index].command, ""))
      ids[index] = reply.as<Bulk>()->bytes;
  };
  std::map<std::uint32_t, std::pair<TransactionParser, std::vector<std::size_t>>> clients;
  for (std::size_t index = 0; index < history.operations.size(); ++index) {
    const Operation& operation = history.operations[index];
    if (operation.is_push) continue;
    auto& [connection, queued] = clients[operation.client];
    const Reply* reply = operation.reply ? &*operation.reply : nullptr;
    const TransactionRole role = connection.next(operation.command, reply);
    if (role == TransactionRole::queued) queued.push_back(index);
    if (role == TransactionRole::command && reply != nullptr) note(index, *reply);
    if (role != TransactionRole::ending) continue;
    const Array* replies = reply != nullptr ? reply->as<Array>() : nullptr;
    for (std::size_t i = 0; replies != nullptr && i < std::min(queued.size(), replies->size()); ++i)
      note(queued[i], (*replies)[i]);
    queued.clear();
  }
  return ids;
}

}  // namespace

std::optional<Command> with_entry_id(const Command& command, std::string_view id) {
  if (command.size() < 3 || !is_word(command[0], "XADD")) return std::nullopt;
  for (std::size_t at = 2, length = 1; at < command.size() && length > 0; at += length) {
    length = xadd_option_length(command.args().subspan(at));
    if (command[at] != "*") continue;
    std::vector<std::string_view> args(command.args().begin(), command.args().end());
    args[at] = id;
    return Command(Args(args));
  }
  return std::nullopt;
}

History with_generated_ids_pinned(History history) {
  for (const auto& [index, id] : generated_ids(history))
    history.operations[index].command = with_entry_id(history.operations[index].command, id).value();
  return history;
}

bool names_generated_ids(const History& history) {
  std::set<std::string_view> ids;
  for (const auto& [index, id] : generated_ids(history)) ids.insert(id);
  return !ids.empty() && std::ranges::any_of(history.operations, [&](const Operation& operation) {
    return std::ranges::any_of(operation.command.args(),
                               [&](std::string_view arg) { return ids.contains(arg); });
  });
}

}  // namespace redlin
