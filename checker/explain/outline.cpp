#include "checker/explain/outline.h"

#include "model/refusal.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

bool answered_error(const Operation& operation) { return operation.reply && operation.reply->is<Error>(); }

std::optional<int> selected_by(const Command& command) {
  if (command.size() != 2 || !is_word(command[0], "SELECT")) return std::nullopt;
  const auto database = parse_integer(command[1]).value_or(-1);
  return database >= 0 && database < model::database_count ? std::optional<int>(database) : std::nullopt;
}

Request::Fate fate_of_transaction(const Operation& last, Outline::Part part) {
  if (part == Outline::Part::abandoned) return Request::Fate::unfinished;
  if (!is_word(last.command[0], "EXEC") || answered_error(last)) return Request::Fate::discarded;
  return last.reply && last.reply->is<Null>() ? Request::Fate::aborted : Request::Fate::ran;
}

}  // namespace

bool Call::may_write() const {
  return has(CommandSpec::writes) || (has(CommandSpec::runs_script) && !spec->name.ends_with("_RO"));
}

bool Call::reaches_far() const {
  return has(CommandSpec::whole_database) || is("MOVE") || is("COPY") || is("SORT") || is("SORT_RO") ||
         (spec != nullptr && spec->name.starts_with("FUNCTION"));
}

KeyUses Call::keys() const { return spec != nullptr ? key_uses(*spec, command.args()) : KeyUses{}; }

bool Call::names(const KeyName& key, bool to_write) const {
  return key.database == database && std::ranges::any_of(keys(), [&](const KeyUse& use) {
           return command[use.position] == key.name && (use.may_write || !to_write);
         });
}

KeyNames Request::keys() const {
  KeyNames keys;
  for (const Call& call : calls) {
    for (const KeyUse& use : call.keys())
      keys.push_back({call.database, std::string(call.command[use.position])});
  }
  make_set(keys);
  return keys;
}

bool Request::may_write() const { return std::ranges::any_of(calls, &Call::may_write); }

bool Request::reaches_far() const { return std::ranges::any_of(calls, &Call::reaches_far); }

bool Request::runs_script() const {
  return std::ranges::any_of(calls, [](const Call& call) { return call.has(CommandSpec::runs_script); });
}

Request Request::only(std::size_t call) const {
  Request alone = *this;
  alone.calls = {calls[call]};
  return alone;
}

bool Request::precedes(const Request& other) const {
  return client == other.client ? index < other.index : return_ns < other.call_ns;
}

struct Outline::Client {
  std::optional<OperationIndex> last;
  int database = 0;
  int database_after_queue = 0;
  bool in_multi = false;
  bool watching = false;
};

Outline::Outline(const History& history) : history_(&history) {
  std::vector<Client> clients(history.clients.size());
  entries_.reserve(history.operations.size());
  for (const Operation& operation : history.operations) {
    const auto index = static_cast<OperationIndex>(entries_.size());
    Client& client = clients.at(operation.client);
    Entry entry{.previous = client.last.value_or(index),
                .database = static_cast<std::uint8_t>(client.database),
                .watching = client.watching};
    entry.part = classify(operation, client);
    entries_.push_back(entry);
    client.last = index;
  }
  for (const Client& client : clients) {
    if (client.last && part(*client.last) == Part::queued) entries_[*client.last].part = Part::abandoned;
  }
}

Outline::Part Outline::classify(const Operation& operation, Client& client) {
  const std::string_view name = operation.command[0];
  const bool failed = answered_error(operation);
  const bool reset = is_word(name, "RESET") && !failed;
  const bool exec = is_word(name, "EXEC");
  if (reset) client.database = 0;
  if (client.in_multi) {
    if (reset || exec || (is_word(name, "DISCARD") && !failed)) {
      if (exec && operation.reply && operation.reply->is<Array>())
        client.database = client.database_after_queue;
      client.in_multi = client.watching = false;
      return Part::ending;
    }
    if (operation.reply && !operation.reply->is<Status>()) return Part::rejected;
    client.database_after_queue = selected_by(operation.command).value_or(client.database_after_queue);
    return Part::queued;
  }
  if (exec || is_word(name, "DISCARD")) {
    // Redis discards the watch with an EXEC that it refuses outright.
    if (exec && failed && operation.reply->as<Error>()->code() == "EXECABORT") client.watching = false;
    return Part::stray;
  }
  if (failed) return Part::command;
  if (is_word(name, "MULTI")) {
    client.in_multi = true;
    client.database_after_queue = client.database;
    return Part::multi;
  }
  if (is_word(name, "WATCH")) {
    client.watching = true;
    return Part::watch;
  }
  if (reset || is_word(name, "UNWATCH")) {
    client.watching = false;
    return Part::unwatch;
  }
  client.database = selected_by(operation.command).value_or(client.database);
  return Part::command;
}

std::optional<OperationIndex> Outline::previous(OperationIndex index) const {
  return entries_[index].previous == index ? std::nullopt : std::optional(entries_[index].previous);
}

bool Outline::ends_request(OperationIndex index) const {
  return part(index) == Part::command || part(index) == Part::ending || part(index) == Part::abandoned;
}

Call Outline::call(OperationIndex index, int database, const Reply* reply) const {
  Call call{(*this)[index].command, nullptr, database, reply, index};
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

void Outline::add_queue(Request& request) const {
  boost::container::small_vector<OperationIndex, 8> queue;
  OperationIndex at = request.index;
  for (; part(at) != Part::multi; at = entries_[at].previous) {
    if (part(at) == Part::queued || part(at) == Part::abandoned) queue.push_back(at);
  }
  std::ranges::reverse(queue);
  request.multi = at;
  const Operation& last = (*this)[request.index];
  const Array* replies = last.reply ? last.reply->as<Array>() : nullptr;
  int selected = database(at);
  for (const OperationIndex index : queue) {
    const bool known = replies != nullptr && replies->size() == queue.size();
    request.calls.push_back(call(index, selected, known ? &(*replies)[request.calls.size()] : nullptr));
    selected = selected_by((*this)[index].command).value_or(selected);
  }
}

Request Outline::request(OperationIndex index) const {
  const Operation& operation = (*this)[index];
  Request request{.index = index,
                  .client = operation.client,
                  .call_ns = operation.call_ns,
                  .return_ns = operation.return_ns,
                  .lost = operation.lost};
  if (part(index) == Part::ending || part(index) == Part::abandoned) {
    request.fate = fate_of_transaction(operation, part(index));
    request.watches = watches_at(index);
    add_queue(request);
    return request;
  }
  request.calls.push_back(call(index, database(index), operation.reply ? &*operation.reply : nullptr));
  if (operation.reply && model::is_refusal(*operation.reply) && !request.runs_script()) {
    request.fate = Request::Fate::discarded;
  }
  return request;
}

boost::container::small_vector<OperationIndex, 1> Outline::watches_at(OperationIndex index) const {
  boost::container::small_vector<OperationIndex, 1> watches;
  while (entries_[index].watching) {
    index = entries_[index].previous;
    if (part(index) == Part::watch) watches.push_back(index);
  }
  std::ranges::reverse(watches);
  return watches;
}

KeyNames Outline::watched_keys(const Request& request) const {
  KeyNames keys;
  for (const OperationIndex watch : request.watches) {
    for (const std::string_view name : (*this)[watch].command.args().subspan(1)) {
      keys.push_back({database(watch), std::string(name)});
    }
  }
  make_set(keys);
  return keys;
}

}  // namespace redlin::explaining
