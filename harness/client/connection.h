// A logged-in RESP connection, and the pool that keeps connections between rounds.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/client/socket.h"
#include "protocol/resp.h"

namespace redlin {

// For one task at a time. Its calls block that task, and throw TransportFailure, or TargetError for a reply
// past the limits of protocol/resp.h.
class ClientConnection {
 public:
  // A login that is refused throws TargetError. `tls` is null for an endpoint without it.
  ClientConnection(const Endpoint& endpoint, const TlsContext* tls, const Command& ping, Scheduler& scheduler,
                   std::int64_t patience_ns);

  void use_scheduler(Scheduler& scheduler) { scheduler_ = &scheduler; }

  // Commands go out together at the next flush(). The reply to one that is `unheeded` is dropped, and fails
  // the connection if it is an error: what follows would run in another state than its sender expects.
  void queue(const Command& command, bool unheeded = false);
  void queue_first_half(const Command& command);
  void flush();

  // Appends the replies that have come, at least one. False if none came in time.
  bool receive(std::vector<Reply>& replies, std::int64_t patience_ns);

  std::vector<Reply> call_all(std::span<const Command> commands);
  Reply call(const Command& command) { return std::move(call_all({&command, 1}).front()); }

  // Ends the stream, and reads on until the server does so too. It does not throw.
  enum class CloseResult : std::uint8_t { all_answered, closed, none };
  CloseResult close_gracefully();

  // Nothing is owed to it, and nothing is left unread.
  [[nodiscard]] bool settled() const { return heeded_.empty() && unread_.empty() && !parser_.inside_reply(); }

 private:
  void log_in(const Endpoint& endpoint, const Command& ping);
  void take_replies(std::string_view bytes, std::vector<Reply>& replies);

  Socket socket_;
  Scheduler* scheduler_;
  std::int64_t patience_ns_;
  std::string unsent_;
  std::string unread_;
  ReplyParser parser_;
  std::vector<bool> heeded_;  // For each command that is queued or sent, until all are answered.
  std::size_t answered_ = 0;
};

// The idle connections to one endpoint. Safe to use from several threads at once.
class ConnectionPool {
 public:
  ConnectionPool(Endpoint endpoint, const TlsContext* tls, std::int64_t patience_ns)
      : endpoint_(std::move(endpoint)), tls_(tls), patience_ns_(patience_ns) {}

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

  // What shows that the server is there: PING, unless it refuses that. Set it before threads share the pool.
  [[nodiscard]] const Command& ping() const { return ping_; }
  void set_ping(Command command) { ping_ = std::move(command); }

  // An idle connection or a new one. Throws as ClientConnection's constructor does.
  std::unique_ptr<ClientConnection> take(Scheduler& scheduler);
  // The connection must be as good as new, or have the commands queued that make it so.
  void give_back(std::unique_ptr<ClientConnection> connection);
  void clear();

  // Sends commands that leave a connection as it was, and returns their replies.
  std::vector<Reply> call_all(std::span<const Command> commands);
  Reply call(const Command& command) { return std::move(call_all({&command, 1}).front()); }

 private:
  struct Idle {
    std::unique_ptr<ClientConnection> connection;
    std::int64_t since_ns = 0;
  };
  Endpoint endpoint_;
  const TlsContext* tls_;
  std::int64_t patience_ns_;
  Command ping_{"PING"};
  std::mutex mutex_;
  std::vector<Idle> idle_;
};

}  // namespace redlin
