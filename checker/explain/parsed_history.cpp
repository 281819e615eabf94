#include "checker/explain/parsed_history.h"

#include "model/refusal.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

bool answered_error(const Operation& operation) { return operation.reply && operation.reply->is<Error>(); }

std::optional<int> selected_by(const Command& command) {
  if (command.size() != 2 || !is_word(command[0], "SELECT")) return std::nullopt;
  const auto database = parse_integer(command[1]).value_or(-1);
  return database >= 0 && database < model::database_count ? std::optional<int>(database) : std::nullopt;
}

AtomicRequest::Fate fate_of_transaction(const Operation& last, bool abandoned) {
  if (abandoned) return AtomicRequest::Fate::unfinished;
  if (!is_word(last.command[0], "EXEC") || answered_error(last)) return AtomicRequest::Fate::discarded;
  return last.reply && last.reply->is<Null>() ? AtomicRequest::Fate::aborted : AtomicRequest::Fate::ran;
}

// What a command leaves for the later ones of its connection.
struct ConnectionChoices {
  int database = 0;
  Protocol protocol = Protocol::resp2;

  void follow(const Command& command) {
    database = is_word(command[0], "RESET") ? 0 : selected_by(command).value_or(database);
    protocol = protocol_chosen_by(command.args()).value_or(protocol);
  }
};

struct ParsedConnection {
  TransactionParser parser;
  std::optional<OperationIndex> last;
  ConnectionChoices chosen;
  ConnectionChoices chosen_after_queue;

  TransactionRole follow(const Operation& operation) {
    const auto role = parser.next(operation.command, operation.reply ? &*operation.reply : nullptr);
    if (answered_error(operation)) return role;
    if (role == TransactionRole::multi) chosen_after_queue = chosen;
    (role == TransactionRole::queued ? chosen_after_queue : chosen).follow(operation.command);
    if (role == TransactionRole::ending && operation.reply && operation.reply->is<Array>())
      chosen = chosen_after_queue;
    return role;
  }
};

}  // namespace

bool is_refused_to_subscriber(const Reply& reply) {
  return reply.is<Error>() && reply.as<Error>()->text.find("UNSUBSCRIBE") != std::string::npos;
}

bool CommandCall::may_write() const {
  return has(CommandSpec::writes) || (is_script() && !spec->name.ends_with("_RO"));
}

bool CommandCall::reaches_far() const {
  return has(CommandSpec::whole_database) || (has(CommandSpec::reaches_further) && !is("SELECT")) ||
         (spec != nullptr && spec->name.starts_with("FUNCTION"));
}

KeyUses CommandCall::keys() const { return spec != nullptr ? key_uses(*spec, command.args()) : KeyUses{}; }

bool CommandCall::names(const QualifiedKey& key, bool to_write) const {
  return key.database == database && std::ranges::any_of(keys(), [&](const KeyUse& use) {
           return command[use.position] == key.name && (use.may_write || !to_write);
         });
}

QualifiedKeys AtomicRequest::keys() const {
  QualifiedKeys keys;
  for (const CommandCall& call : calls) {
    for (const KeyUse& use : call.keys())
      keys.push_back({call.database, std::string(call.command[use.position])});
  }
  make_set(keys);
  return keys;
}

AtomicRequest AtomicRequest::only(std::size_t call) const {
  AtomicRequest alone = *this;
  alone.calls = {calls[call]};
  return alone;
}

bool AtomicRequest::precedes(const AtomicRequest& other) const {
  return client == other.client ? index < other.index : return_ns < other.call_ns;
}

ParsedHistory::ParsedHistory(const History& history) : history_(&history) {
  std::vector<ParsedConnection> clients(history.clients.size());
  entries_.reserve(history.operations.size());
  for (const Operation& operation : history.operations) {
    const auto index = static_cast<OperationIndex>(entries_.size());
    ParsedConnection& client = clients.at(operation.client);
    ParsedOperation entry{.previous = client.last.value_or(index),
                          .database = static_cast<std::uint8_t>(client.chosen.database),
                          .protocol = client.chosen.protocol,
                          .watching = client.parser.is_watching()};
    // A push is no command, so it is in no transaction and no request.
    entry.role = operation.is_push ? TransactionRole::stray : client.follow(operation);
    entries_.push_back(entry);
    if (!operation.is_push) client.last = index;
  }
  for (const ParsedConnection& client : clients) {
    if (client.last) entries_[*client.last].abandoned = role(*client.last) == TransactionRole::queued;
  }
}

std::optional<OperationIndex> ParsedHistory::previous(OperationIndex index) const {
  return entries_[index].previous == index ? std::nullopt : std::optional(entries_[index].previous);
}

OperationIndex ParsedHistory::end_of_transaction(OperationIndex index) const {
  for (OperationIndex at = index + 1; at < size() && !ends_request(index); ++at) {
    if ((*this)[at].client == (*this)[index].client) index = at;
  }
  return index;
}

bool ParsedHistory::ends_request(OperationIndex index) const {
  return role(index) == TransactionRole::command || role(index) == TransactionRole::ending ||
         is_abandoned(index);
}

CommandCall ParsedHistory::call(OperationIndex index, int database, const Reply* reply) const {
  CommandCall call{(*this)[index].command, nullptr, database, reply, index, protocol(index)};
  const CommandSpec* spec = find_command(call.command.args());
  if (spec == nullptr || !spec->accepts_count(call.command.size())) return call;
  call.spec = spec;
  if (!spec->name.starts_with("EVALSHA")) return call;
  if (const Error* error = reply != nullptr ? reply->as<Error>() : nullptr;
      error && error->code() == "NOSCRIPT") {
    return call;
  }
  // As an EVAL, it no longer depends on the command that cached its script.
  if (!scripts_) {
    scripts_.emplace();
    for (const Operation& operation : history_->operations) scripts_->learn(operation.command.args());
  }
  if (const auto source = scripts_->source(to_lower(call.command[1]))) {
    std::vector<std::string_view> args(call.command.args().begin(), call.command.args().end());
    args[0] = spec->name == "EVALSHA" ? "EVAL" : "EVAL_RO";
    args[1] = *source;
    call.command = Command(Args(args));
    call.spec = find_command(call.command.args());
  }
  return call;
}

void ParsedHistory::add_queue(AtomicRequest& request) const {
  boost::container::small_vector<OperationIndex, 8> queue;
  OperationIndex at = request.index;
  for (; role(at) != TransactionRole::multi; at = entries_[at].previous) {
    if (role(at) == TransactionRole::queued) queue.push_back(at);
  }
  std::ranges::reverse(queue);
  request.multi = at;
  const Operation& last = (*this)[request.index];
  const Array* replies = last.reply ? last.reply->as<Array>() : nullptr;
  ConnectionChoices chosen{database(at), protocol(at)};
  for (const OperationIndex index : queue) {
    const bool known = replies != nullptr && replies->size() == queue.size();
    request.calls.push_back(
        call(index, chosen.database, known ? &(*replies)[request.calls.size()] : nullptr));
    request.calls.back().protocol = chosen.protocol;
    chosen.follow((*this)[index].command);
  }
}

AtomicRequest ParsedHistory::request(OperationIndex index) const {
  const Operation& operation = (*this)[index];
  AtomicRequest request{.index = index,
                        .client = operation.client,
                        .call_ns = operation.call_ns,
                        .return_ns = operation.return_ns,
                        .lost = operation.lost};
  if (role(index) == TransactionRole::ending || is_abandoned(index)) {
    request.fate = fate_of_transaction(operation, is_abandoned(index));
    request.watches = watches_at(index);
    add_queue(request);
    return request;
  }
  request.calls.push_back(call(index, database(index), operation.reply ? &*operation.reply : nullptr));
  if (operation.reply && (is_refused_to_subscriber(*operation.reply) ||
                          (model::is_refusal(*operation.reply) && !request.runs_script()))) {
    request.fate = AtomicRequest::Fate::discarded;
  }
  return request;
}

boost::container::small_vector<OperationIndex, 1> ParsedHistory::watches_at(OperationIndex index) const {
  boost::container::small_vector<OperationIndex, 1> watches;
  while (entries_[index].watching) {
    index = entries_[index].previous;
    if (role(index) == TransactionRole::watch) watches.push_back(index);
  }
  std::ranges::reverse(watches);
  return watches;
}

QualifiedKeys ParsedHistory::watched_keys(const AtomicRequest& request) const {
  QualifiedKeys keys;
  for (const OperationIndex watch : request.watches) {
    for (const std::string_view name : (*this)[watch].command.args().subspan(1)) {
      keys.push_back({database(watch), std::string(name)});
    }
  }
  make_set(keys);
  return keys;
}

}  // namespace redlin::explaining
