// A logged-in RESP connection, and the pool that keeps connections between rounds.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/client/socket.h"
#include "protocol/resp.h"

namespace redlin {

// True for a command that the user does not want sent. May be empty.
using SkipTest = std::function<bool(const Command&)>;

// Used by one scheduler task at a time. Its calls block that task. They throw TransportFailure, or
// TargetError for a reply past the limits of protocol/resp.h.
class ClientConnection {
 public:
  // A login that is refused throws TargetError. `tls` is null for an endpoint without it.
  ClientConnection(const Endpoint& endpoint, TlsContext* tls, const Command& ping, Scheduler& scheduler,
                   std::int64_t patience_ns, SkipTest is_skipped = {});

  void use_scheduler(Scheduler& scheduler) { socket_.use_scheduler(scheduler); }

  // Commands go out together at the next flush(). A `hidden` command prepares the connection, as SELECT does,
  // and its reply is dropped. If that is an error the connection fails, since later commands would run in the
  // wrong state.
  void queue(const Command& command, bool hidden = false);
  void queue_first_half(const Command& command);
  void flush();

  // Appends the replies and pushes that have come, at least one. False if none came in time.
  bool receive(std::vector<Answer>& answers, std::int64_t patience_ns);

  // One reply for each command, with RESP2's types. A skipped command is not sent, and gets an error as if
  // the server lacked it.
  std::vector<Reply> call_all(std::span<const Command> commands);
  Reply call(const Command& command) { return std::move(call_all({&command, 1}).front()); }

  // Half-closes the socket, and reads the replies that are still due. With `close_ends_commands` it reads
  // until the server closes its end. True if no command can still run: each was answered, or the server
  // closed and `close_ends_commands`. It does not throw.
  bool close_gracefully(bool close_ends_commands);

  // Every command has its reply, and no bytes are left over.
  [[nodiscard]] bool settled() const { return wanted_.empty() && unread_.empty() && !parser_.inside_reply(); }

 private:
  void log_in(const Endpoint& endpoint, const Command& ping);
  void take_answers(std::string_view bytes, std::vector<Answer>& answers);
  void drop_hidden(std::vector<Answer>& answers, std::size_t first);

  Socket socket_;
  std::int64_t patience_ns_;
  SkipTest is_skipped_;
  std::string unsent_;
  std::string unread_;
  ReplyParser parser_;
  Conversation conversation_;
  std::deque<bool> wanted_;  // For each command in flight: whether its reply is returned.
};

// The idle connections to one endpoint. Safe to use from several threads at once.
class ConnectionPool {
 public:
  ConnectionPool(Endpoint endpoint, TlsContext* tls, std::int64_t patience_ns, SkipTest is_skipped = {})
      : endpoint_(std::move(endpoint)),
        tls_(tls),
        patience_ns_(patience_ns),
        is_skipped_(std::move(is_skipped)) {}

  [[nodiscard]] bool skips(const Command& command) const { return is_skipped_ && is_skipped_(command); }

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

  // The command that tests for a live server: PING, unless that is refused. Set it before threads share the
  // pool.
  [[nodiscard]] const Command& ping() const { return ping_; }
  void set_ping(Command command) { ping_ = std::move(command); }

  // Has every connection start with HELLO 3. Call it before threads share the pool.
  void speak_only_resp3() {
    endpoint_.needs_hello = true;
    clear();
  }

  // For a server near its limit, which may not have noticed yet that an earlier connection was closed. Call
  // it before threads share the pool.
  void retry_refused_connections() { retries_ = true; }

  // An idle connection or a new one. Throws as ClientConnection's constructor does.
  std::unique_ptr<ClientConnection> take(Scheduler& scheduler);
  // The connection must be in its initial state, or have hidden commands queued that restore it.
  void give_back(std::unique_ptr<ClientConnection> connection);
  void clear();

  // Sends commands that leave a connection as it was, and returns their replies.
  std::vector<Reply> call_all(std::span<const Command> commands);
  Reply call(const Command& command) { return std::move(call_all({&command, 1}).front()); }
  // The same, and lets the scheduler's other tasks run meanwhile.
  std::vector<Reply> call_all(std::span<const Command> commands, Scheduler& scheduler);
  Reply call(const Command& command, Scheduler& scheduler) {
    return std::move(call_all({&command, 1}, scheduler).front());
  }

 private:
  struct Idle {
    std::unique_ptr<ClientConnection> connection;
    std::int64_t since_ns = 0;
  };
  std::unique_ptr<ClientConnection> connect(Scheduler& scheduler);

  Endpoint endpoint_;
  TlsContext* tls_;
  std::int64_t patience_ns_;
  SkipTest is_skipped_;
  bool retries_ = false;
  Command ping_{"PING"};
  std::mutex mutex_;
  std::vector<Idle> idle_;
};

}  // namespace redlin
