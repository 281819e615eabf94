#include "harness/client/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "protocol/text.h"

namespace redlin {
namespace {

// A server's `timeout` can be as low as a second, and closing an idle connection must not look like a crash.
constexpr std::int64_t idle_ns_max = 400 * millisecond_ns;

// An error may quote the arguments of AUTH, or their start, so one that might show the password is replaced.
std::string login_error_text(const Error& error, std::string_view password) {
  const bool echoes = error.text.find(password.substr(0, 4)) != std::string::npos;
  const bool standard = error.text.starts_with("WRONGPASS invalid username-password pair") ||
                        error.text.starts_with("ERR AUTH <password> called without");
  if (standard) return printable(error.text.substr(0, error.text.find('.')), 100);
  return echoes || error.text.find("unknown command") != std::string::npos
             ? "it does not accept AUTH"
             : printable(error.text, show_width);
}

// Redis says "max number of clients reached", and other servers word it in their own ways.
bool says_too_many_clients(const Error& error) {
  const std::string text = to_lower(error.text);
  const auto has = [&](std::string_view phrase) { return text.find(phrase) != std::string::npos; };
  return (has("max") || has("too many") || has("limit")) && (has("clients") || has("connection"));
}

}  // namespace

ClientConnection::ClientConnection(const Endpoint& endpoint, TlsContext* tls, const Command& ping,
                                   Scheduler& scheduler, std::int64_t patience_ns, SkipTest is_skipped)
    : socket_(endpoint, tls, scheduler, patience_ns),
      patience_ns_(patience_ns),
      is_skipped_(std::move(is_skipped)) {
  log_in(endpoint, ping);
}

void ClientConnection::log_in(const Endpoint& endpoint, const Command& ping) {
  const auto refuse = [&](std::string_view what, std::string_view cause) {
    throw TargetError(fmt::format("{} {}: {}", printable(endpoint.url()), what, cause));
  };
  // First, so that no password goes to something that does not speak RESP.
  const Reply greeting = call(ping);
  if (const auto* error = greeting.as<Error>()) {
    if (error->code() == "NOAUTH" && endpoint.password.empty()) {
      refuse("needs a password", "put it in the URL or in REDLIN_PASSWORD");
    }
    if (error->code() == "DENIED") refuse("refused a connection", printable(error->text, show_width));
    if (says_too_many_clients(*error)) {
      throw TooManyClients(fmt::format("{} refused a connection: {}", printable(endpoint.url()),
                                       printable(error->text, show_width)));
    }
  }
  if (!endpoint.password.empty() || !endpoint.user.empty()) {
    const Reply reply = endpoint.user.empty() ? call({"AUTH", endpoint.password})
                                              : call({"AUTH", endpoint.user, endpoint.password});
    if (const auto* error = reply.as<Error>())
      refuse("refused the login", login_error_text(*error, endpoint.password));
  }
  if (endpoint.needs_hello) {
    const Reply reply = call({"HELLO", "3"});
    if (const auto* error = reply.as<Error>()) refuse("refused RESP3", printable(error->text, show_width));
  }
  if (endpoint.database != 0) {
    const Reply reply = call({"SELECT", std::to_string(endpoint.database)});
    if (const auto* error = reply.as<Error>())
      refuse("refused the database", printable(error->text, show_width));
  }
}

void ClientConnection::queue(const Command& command, bool hidden) {
  append_request(unsent_, command.args());
  conversation_.sent(command);
  wanted_.push_back(!hidden);
}

void ClientConnection::queue_first_half(const Command& command) {
  const std::size_t start = unsent_.size();
  append_request(unsent_, command.args());
  unsent_.resize(start + (unsent_.size() - start) / 2);
}

void ClientConnection::flush() {
  socket_.write(unsent_, patience_ns_);
  unsent_.clear();
}

bool ClientConnection::receive(std::vector<Answer>& answers, std::int64_t patience_ns) {
  std::array<char, 16384> buffer;
  std::int64_t reads = 0;
  const std::int64_t start_ns = monotonic_ns();
  for (const std::size_t before = answers.size(); answers.size() == before;) {
    const std::size_t count = socket_.read(buffer, patience_ns);
    if (count == 0) return false;
    take_answers({buffer.data(), count}, answers);
    // A reply that trickles in for ever is a hang too. Counting reads keeps a stall of this process from
    // looking like one.
    if (++reads > 8 && answers.size() == before && monotonic_ns() - start_ns > 3 * patience_ns) return false;
  }
  return true;
}

void ClientConnection::drop_hidden(std::vector<Answer>& answers, std::size_t first) {
  for (auto answer = answers.begin() + static_cast<std::ptrdiff_t>(first); answer != answers.end();) {
    const bool is_hidden = !answer->is_push && !wanted_.front();
    if (!answer->is_push) wanted_.pop_front();
    if (!is_hidden) {
      ++answer;
      continue;
    }
    const std::optional<Reply> reply = std::move(answer->reply);
    answer = answers.erase(answer);
    if (const Error* error = reply ? reply->as<Error>() : nullptr) {
      throw TransportFailure(
          TransportFailure::Cause::moved,
          "refused to prepare a connection for its next client: " + printable(error->text, 80));
    }
  }
}

void ClientConnection::take_answers(std::string_view bytes, std::vector<Answer>& answers) {
  const bool buffered = !unread_.empty();
  if (buffered) bytes = unread_.append(bytes);
  try {
    while (std::optional<Reply> value = bytes.empty() ? std::nullopt : parser_.parse(bytes)) {
      const std::size_t first = answers.size();
      take_value(conversation_, std::move(*value), answers);
      drop_hidden(answers, first);
    }
  } catch (const MessageTooLarge& error) {
    // A correct server may send such a reply, so it is no anomaly.
    throw TargetError(fmt::format("the server sent {}, the most that redlin reads", error.what()));
  } catch (const ProtocolError& error) {
    throw TransportFailure(TransportFailure::Cause::garbage,
                           fmt::format("answered something other than RESP ({})", error.what()));
  }
  if (buffered) {
    unread_.erase(0, unread_.size() - bytes.size());
  } else {
    unread_ = bytes;
  }
}

std::vector<Reply> ClientConnection::call_all(std::span<const Command> commands) {
  const auto skips = [&](const Command& command) { return is_skipped_ && is_skipped_(command); };
  std::vector<const Command*> sent;
  for (const Command& command : commands) {
    if (!skips(command)) queue(*sent.emplace_back(&command));
  }
  if (!sent.empty()) flush();
  const std::int64_t start_ns = monotonic_ns();
  std::vector<Reply> replies;
  for (std::vector<Answer> answers; replies.size() < sent.size(); answers.clear()) {
    const std::int64_t left_ns = patience_ns_ - (monotonic_ns() - start_ns);
    if (!receive(answers, patience_ns_) || (answers.front().is_push && left_ns < 0)) {
      throw TransportFailure(
          TransportFailure::Cause::silent,
          fmt::format("did not answer {} in {:g} s", printable((*sent[replies.size()])[0], 40),
                      static_cast<double>(patience_ns_) / second_ns));
    }
    for (Answer& answer : answers) {
      if (!answer.is_push)
        replies.push_back(in_protocol(std::move(answer.reply).value_or(Reply()), Protocol::resp2));
    }
  }
  for (std::size_t i = 0; replies.size() < commands.size(); ++i) {
    if (skips(commands[i])) replies.insert(replies.begin() + i, Error{"ERR skipped with --skip"});
  }
  return replies;
}

bool ClientConnection::close_gracefully(bool close_ends_commands) {
  socket_.stop_writing();
  try {
    // A proxy may keep its end open for ever, as nutcracker does after half a command.
    std::vector<Answer> dropped;
    while ((close_ends_commands || !wanted_.empty()) && receive(dropped, patience_ns_)) dropped.clear();
  } catch (const TransportFailure& failure) {
    if (close_ends_commands && failure.cause == TransportFailure::Cause::closed) return true;
  } catch (const TargetError&) {
    return false;
  }
  return wanted_.empty();
}

std::unique_ptr<ClientConnection> ConnectionPool::take(Scheduler& scheduler) {
  std::unique_lock lock(mutex_);
  const std::int64_t stale_ns = monotonic_ns() - idle_ns_max;
  idle_.erase(idle_.begin(), std::find_if(idle_.begin(), idle_.end(),
                                          [&](const Idle& idle) { return idle.since_ns > stale_ns; }));
  if (idle_.empty()) {
    lock.unlock();
    return connect(scheduler);
  }
  std::unique_ptr<ClientConnection> connection = std::move(idle_.back().connection);
  idle_.pop_back();
  connection->use_scheduler(scheduler);
  return connection;
}

std::unique_ptr<ClientConnection> ConnectionPool::connect(Scheduler& scheduler) {
  constexpr std::int64_t nap_ns_max = second_ns / 2;
  for (std::int64_t nap_ns = millisecond_ns / 4;; nap_ns *= 2) {
    const bool is_last_try = !retries_ || nap_ns > nap_ns_max;
    try {
      return std::make_unique<ClientConnection>(endpoint_, tls_, ping_, scheduler, patience_ns_, is_skipped_);
    } catch (const TooManyClients&) {
      if (is_last_try) throw;
    } catch (const TransportFailure& failure) {
      if (is_last_try || failure.cause != TransportFailure::Cause::closed) throw;
    }
    scheduler.sleep(nap_ns);
  }
}

void ConnectionPool::give_back(std::unique_ptr<ClientConnection> connection) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back({std::move(connection), monotonic_ns()});
}

void ConnectionPool::clear() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

std::vector<Reply> ConnectionPool::call_all(std::span<const Command> commands) {
  Scheduler scheduler;
  return call_all(commands, scheduler);
}

std::vector<Reply> ConnectionPool::call_all(std::span<const Command> commands, Scheduler& scheduler) {
  std::unique_ptr<ClientConnection> connection = take(scheduler);
  std::vector<Reply> replies = connection->call_all(commands);
  if (connection->settled()) give_back(std::move(connection));
  return replies;
}

}  // namespace redlin
