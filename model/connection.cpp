#include "model/connection.h"

#include <algorithm>
#include <utility>

#include "model/commands/commands.h"
#include "protocol/text.h"

namespace redlin::model {
namespace {

bool is_plain_error(const Reply* reply) {
  return reply != nullptr && equivalent(*reply, errors::unknown_command);
}

bool is_unknown(const Reply* reply) {
  return reply != nullptr && reply->is<Error>() && says_unknown(*reply->as<Error>());
}

// Throws Unjudgeable if the server may have a command of this name, which the model lacks.
void require_nonexistent(Args args, std::string_view name, const Reply* observed) {
  if (is_unknown(observed)) return;
  const bool plausible = may_be_extension(name) && observed != nullptr && !is_plain_error(observed);
  if (plausible || is_unmodelled(args)) {
    throw Unjudgeable{"the model does not cover " +
                      show_command(args.first(name.data() == args[0].data() ? 1 : 2))};
  }
}

// The error of a command that Redis refuses without running or queueing it.
std::optional<Reply> admission_error(const CommandSpec* spec, Args args, const Dialect& dialect,
                                     const Settings& settings, const Reply* observed) {
  if (spec == nullptr) {
    if (!args.empty()) require_nonexistent(args, args[0], observed);
    return errors::unknown_command;
  }
  const auto refused_if = [&](Tristate fact) {
    return fact == Tristate::either ? is_plain_error(observed) : fact == Tristate::yes;
  };
  if (is_unknown(observed) && may_be_missing(settings, *spec)) return errors::unknown_command;
  const bool is_subcommand = spec->name.find(' ') != std::string_view::npos;
  const bool is_too_new = has_command(dialect, *spec, args) == Tristate::no;
  if (is_too_new &&
      (!is_subcommand || has_command(dialect, *find_command(args.first(1)), args) == Tristate::no))
    return errors::unknown_command;

  const bool unknown_subcommand = args.size() > 1 && is_container(*spec);
  if (unknown_subcommand)
    require_nonexistent(args, args[1], refused_if(dialect.checks_subcommands_early) ? observed : nullptr);
  if (unknown_subcommand || is_too_new || (is_subcommand && !spec->accepts_count(args.size()))) {
    return refused_if(dialect.checks_subcommands_early) ? std::optional<Reply>(errors::unknown_command)
                                                        : std::nullopt;
  }
  return spec->accepts_count(args.size()) ? std::nullopt : std::optional<Reply>(errors::wrong_count);
}

Reply select_reply(Args args, const Settings& settings, const Reply* observed) {
  if (!parse_integer(args[1])) return errors::not_an_integer;
  const auto* error = observed != nullptr ? observed->as<Error>() : nullptr;
  const auto was_refused = [&](std::int64_t index) {
    if (index >= database_count) return observed == nullptr || error != nullptr;
    return error != nullptr && error->text.ends_with(errors::database_range_phrase);
  };
  return find_database(args[1], settings, was_refused) ? ok() : errors::no_such_database;
}

bool runs_in_subscribed_mode(const CommandSpec* spec) {
  return spec != nullptr && (spec->has(CommandSpec::changes_subscriptions) || spec->name == "PING" ||
                             spec->name == "RESET" || spec->name == "QUIT");
}

bool asks_for_name(const Command& command) {
  return command.size() == 2 && is_word(command[0], "CLIENT") && is_word(command[1], "GETNAME");
}

std::uint64_t hash_of_command(const Command& command) {
  std::uint64_t result = command.size();
  for (const std::string_view argument : command.args()) result = mix(result, ItemHash{}(argument));
  return result;
}

}  // namespace

Dispatch Connection::receive(const Command& command, const Dialect& dialect, const Reply* observed,
                             const Settings& settings) {
  const Args args = command.args();
  const CommandSpec* spec = find_command(args);
  const bool failed = observed != nullptr && observed->is<Error>();
  if (failed && was_refused(spec, args, dialect, *observed)) return reject(command, *observed);
  if (!runs_in_subscribed_mode(spec) && in_subscribed_mode()) {
    const bool is_exec = spec != nullptr && spec->name == "EXEC";
    return reject(command, ErrorText{is_exec ? "EXECABORT only SUBSCRIBE, UNSUBSCRIBE and PING are allowed"
                                             : "ERR only SUBSCRIBE, UNSUBSCRIBE and PING are allowed"});
  }
  if (auto error = admission_error(spec, args, dialect, settings, observed))
    return reject(command, std::move(*error));

  const std::string_view name = spec->name;
  if (spec->family == Family::transaction || spec->family == Family::connection) {
    if (name == "EXEC") return in_multi_ ? exec(observed) : Dispatch{ErrorText{"ERR EXEC without MULTI"}};
    if (name == "DISCARD")
      return in_multi_ ? end_transaction(ok()) : Dispatch{ErrorText{"ERR DISCARD without MULTI"}};
    if (name == "WATCH")
      return in_multi_ ? misplaced(dialect, ErrorText{"ERR WATCH inside MULTI"}) : watch(command);
    if (name == "MULTI" && in_multi_) return misplaced(dialect, ErrorText{"ERR MULTI inside MULTI"});
    if (name == "MULTI") {
      in_multi_ = true;
      return {ok()};
    }
    if (name == "RESET" || name == "QUIT") {
      database_ = 0;
      protocol_ = Protocol::resp2;
      subscriptions_.emplace();
      name_ = "";
      return end_transaction(name == "QUIT" ? ok() : Status{"RESET"});
    }
  }
  if (!in_multi_) return run_now(command, settings, observed);
  if (is_plain_error(observed) && has_command(dialect, *spec, args) == Tristate::either)
    return reject(command, *observed);
  if (queue_.empty()) queue_.reserve(3);
  queue_.push_back(command);
  return {Status{"QUEUED"}};
}

bool Connection::was_refused(const CommandSpec* spec, Args args, const Dialect& dialect,
                             const Reply& observed) const {
  if (spec != nullptr && spec->name == "EXEC")
    return may_refuse_exec(observed, queue_, !watched_.empty(), dialect);
  // A script may only have passed such an error on, so its step decides.
  if (spec != nullptr && spec->has(CommandSpec::runs_script) && !in_multi_) return false;
  return may_refuse(observed, in_multi_ ? CheckedAt::queueing : CheckedAt::arrival, spec, args, dialect);
}

// A command that is refused inside MULTI dooms the transaction, and a refused EXEC ends it.
Dispatch Connection::reject(const Command& command, Reply error) {
  if (command.size() > 0 && is_word(command[0], "EXEC")) {
    const bool is_wrong_count = command.size() > 1 && !is_refusal(error);
    return end_transaction(is_wrong_count ? ErrorText{"EXECABORT EXEC takes no arguments"} : error);
  }
  if (in_multi_) doomed_ = Tristate::yes;
  return {std::move(error)};
}

Dispatch Connection::misplaced(const Dialect& dialect, Reply error) {
  if (doomed_ == Tristate::no) doomed_ = dialect.misplaced_control_aborts;
  return {std::move(error)};
}

Dispatch Connection::watch(const Command& command) {
  Action action{.kind = Action::Kind::watch, .database = database(), .watch = watch_};
  for (const std::string_view name : command.args().subspan(1)) {
    // Watching a key again must not undo a touch since the first time.
    WatchedKey key{action.database, std::string(name)};
    if (std::ranges::find(watched_, key) != watched_.end()) continue;
    watched_.push_back(key);
    action.watched.push_back(std::move(key));
  }
  if (action.watched.empty()) return {ok()};
  return {std::nullopt, std::move(action)};
}

Dispatch Connection::exec(const Reply* observed) {
  constexpr ErrorText discarded{"EXECABORT a command of the transaction was refused"};
  if (doomed_ == Tristate::yes ||
      (doomed_ == Tristate::either && observed != nullptr && equivalent(*observed, discarded))) {
    return end_transaction(discarded);
  }
  Action action = take_watch(Action::Kind::transaction);
  action.database = database();
  action.protocol = protocol();
  action.subscriptions = subscriptions();
  if (name_ && std::ranges::any_of(queue_, asks_for_name)) action.client_name = name_;
  action.may_be_discarded = doomed_ == Tristate::either && observed == nullptr;
  action.queue = std::exchange(queue_, {});
  in_multi_ = false;
  doomed_ = Tristate::no;
  return {std::nullopt, std::move(action)};
}

Dispatch Connection::end_transaction(Reply reply) { return {std::move(reply), close()}; }

Dispatch Connection::run_now(const Command& command, const Settings& settings, const Reply* observed) {
  const Args args = command.args();
  if (is_word(args[0], "UNWATCH")) return end_transaction(ok());
  if (is_word(args[0], "PING")) return {ping(args, in_subscribed_mode())};
  if (is_word(args[0], "SELECT")) {
    Reply reply = select_reply(args, settings, observed);
    if (!reply.is<Error>()) database_ = parse_database(args[1]);
    return {std::move(reply)};
  }
  Action action{.protocol = protocol(), .database = database(), .command = command};
  if (asks_for_name(command)) action.client_name = name_;
  follow_introduction(args, observed, true);
  if (parse_subscription_change(args)) {
    action.subscriptions = subscriptions();
    if (observed == nullptr || !observed->is<Error>()) follow_subscription(args, true);
  }
  return {std::nullopt, std::move(action)};
}

// Does nothing unless the command is HELLO or CLIENT SETNAME. `reply` is null when it is not known.
void Connection::follow_introduction(Args args, const Reply* reply, bool surely_ran) {
  const auto given = parse_introduction(args);
  if (!given) return;
  const bool failed = given->error || (reply != nullptr && reply->is<Error>());
  // Before Redis 7.2, a HELLO that fails may already have set the name.
  if (given->name) name_ = surely_ran && !failed ? std::optional<std::string>(given->name) : std::nullopt;
  if (given->protocol && !failed)
    protocol_ = surely_ran || protocol_ == given->protocol ? given->protocol : std::nullopt;
}

// Does nothing unless the command is SUBSCRIBE or one of its kin.
void Connection::follow_subscription(Args args, bool surely_ran) {
  const auto change = parse_subscription_change(args);
  if (!change || !subscriptions_) return;
  Subscriptions after = *subscriptions_;
  after.follow(*change);
  subscriptions_ = surely_ran || after == subscriptions_ ? std::optional(std::move(after)) : std::nullopt;
}

void Connection::on_exec_reply(const Action& action, const Reply* reply) {
  const auto* replies = reply != nullptr ? reply->as<Array>() : nullptr;
  const bool surely_ran = action.watched.empty() && !action.may_be_discarded;
  for (std::size_t i = 0; i < action.queue.size(); ++i) {
    const Command& command = action.queue[i];
    if (reply == nullptr) follow_introduction(command.args(), nullptr, surely_ran);
    if (replies != nullptr && i < replies->size()) follow_introduction(command.args(), &(*replies)[i], true);
    const bool succeeded = replies != nullptr && i < replies->size() && !(*replies)[i].is<Error>();
    if ((reply == nullptr || succeeded) && !is_word(command[0], "SSUBSCRIBE"))
      follow_subscription(command.args(), succeeded || surely_ran);
    if (!is_word(command[0], "SELECT") || parse_integer(command[1]).value_or(-1) < 0) continue;
    // None for a database beyond the model's 16, which the server may have.
    const auto selected = parse_database(command[1]);
    if (reply == nullptr) {
      database_ = surely_ran || database_ == selected ? selected : std::nullopt;
    } else if (succeeded) {
      database_ = selected;
    }
  }
}

std::optional<Action> Connection::close() {
  in_multi_ = false;
  doomed_ = Tristate::no;
  queue_.clear();
  if (watched_.empty()) return std::nullopt;
  return take_watch(Action::Kind::unwatch);
}

// The same WatchId serves each of the connection's watches in turn, since every one ends with an action that
// removes it from its keys. Reusing it lets equal states compare equal.
Action Connection::take_watch(Action::Kind kind) {
  return {.kind = kind, .watch = watch_, .watched = std::exchange(watched_, {})};
}

int Connection::database() const {
  if (!database_) throw Unjudgeable{"a transaction with no known reply may or may not have run its SELECT"};
  return *database_;
}

Protocol Connection::protocol() const {
  if (!protocol_) throw Unjudgeable{"a transaction with no known reply may or may not have run its HELLO"};
  return *protocol_;
}

const Subscriptions& Connection::subscriptions() const {
  if (!subscriptions_)
    throw Unjudgeable{"a transaction with no known reply may or may not have changed its subscriptions"};
  return *subscriptions_;
}

// RESP2 cannot tell a message from a reply, so it lets a subscriber send only a few commands.
bool Connection::in_subscribed_mode() const {
  return protocol_ != Protocol::resp3 && !subscriptions().empty() && protocol() == Protocol::resp2;
}

std::uint64_t hash(const Connection& connection) {
  std::uint64_t result =
      mix(connection.watch_, static_cast<std::uint64_t>(connection.database_.value_or(-1)));
  result = mix(result, (static_cast<std::uint64_t>(connection.doomed_) * 2) + (connection.in_multi_ ? 1 : 0));
  for (const WatchedKey& key : connection.watched_) result = mix(result, ItemHash{}(key.name));
  for (const Command& command : connection.queue_) result = mix(result, hash_of_command(command));
  return result;
}

}  // namespace redlin::model
