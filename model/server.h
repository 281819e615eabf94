// The model as a server that runs one command at a time. Copyable, comparable and hashable, so that an
// explorer can branch on it. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "model/choices.h"
#include "model/connection.h"
#include "model/memory_store.h"
#include "model/step.h"

namespace redlin::model {

class Server {
 public:
  using ClientId = std::uint32_t;  // Any number: a client connects by sending its first command.

  struct Delivery {
    ClientId client = 0;
    Reply reply;
    bool is_push = false;  // It is a message, and no reply.
    bool operator==(const Delivery&) const = default;
  };

  // `seed` decides the free choices, and `epoch_ns` is the Unix time at which the clock reads zero.
  explicit Server(const Dialect& dialect, std::uint64_t seed = 0,
                  std::int64_t epoch_ns = 1'700'000'000'000'000'000);

  // Runs one command of a client that is not blocked. No reply means that it now is. Given `expected`,
  // makes the free choices that give that reply, if any do. Throws Unjudgeable.
  std::optional<Reply> execute(ClientId client, const Command& command, const Reply* expected = nullptr);
  // The same along one path of `choices`, for visiting every outcome on copies of the server.
  std::optional<Reply> execute(ClientId client, const Command& command, Choices& choices);
  // An expected reply has left some choice open, such as how much XADD trimmed. So a later reply may differ
  // from this server's and still be right.
  [[nodiscard]] bool has_guessed() const { return has_guessed_; }

  // The messages, and the replies to blocked clients that were served or timed out, since the last call,
  // oldest first. What a client publishes to itself follows the reply of its command.
  std::vector<Delivery> take_deliveries();
  [[nodiscard]] bool is_blocked(ClientId client) const;

  // Drops the client's queue, watch, wait and subscriptions. Its number may then be used for a new
  // connection.
  void disconnect(ClientId client);

  // The clock stands still until it is moved, and never moves back. Times out the waits that are due.
  void advance_to(std::int64_t now_ns);
  [[nodiscard]] std::int64_t now_ns() const { return now_ns_; }
  [[nodiscard]] std::int64_t unix_ms() const { return (epoch_ns_ + now_ns_) / 1'000'000; }
  // When the first blocked client will time out.
  [[nodiscard]] std::optional<std::int64_t> next_timeout_ns() const;

  // A key that has expired stays here until a command looks at it.
  [[nodiscard]] const MemoryStore& store() const { return store_; }

  // Both ignore the state of the seeded choices, and has_guessed().
  bool operator==(const Server& other) const;
  friend std::uint64_t hash(const Server& server);

 private:
  struct Waiter {
    ClientId client = 0;
    Action action;
    std::optional<std::int64_t> timeout_at_ns;
    std::string note;
    bool operator==(const Waiter&) const = default;
  };

  std::optional<Reply> run(ClientId client, const Command& command, Choices& choices, const Reply* expected);
  [[nodiscard]] StepEnvironment environment() const;
  void serve_waiters(Choices& choices);

  const Dialect* dialect_;
  Choices seeded_;
  std::int64_t epoch_ns_;
  std::int64_t now_ns_ = 0;
  MemoryStore store_;
  std::map<ClientId, Connection> connections_;
  std::vector<Waiter> waiters_;  // In the order in which they blocked.
  std::vector<Delivery> deliveries_;
  bool has_guessed_ = false;
};

std::uint64_t hash(const Server& server);

}  // namespace redlin::model
