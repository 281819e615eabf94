// The optimized engine, in-process: a keyspace with striped locks, and one Session for each client.
//
// Any number of sessions may run at once, on real threads or as fibers on one thread. With an injected
// clock and yield hook, the same seed and the same order of resumptions give the same replies.
//
// Commands come in and replies go out. impl/ depends on protocol/ and lua/ only, and shares no command logic
// with model/, which it is tested against. server.h puts it on a socket.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "impl/bugs.h"
#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin::impl {

// The server whose dialect the engine follows, as a history's header names it.
inline constexpr std::string_view server_name = "redis 8.8.0 (redlin)";
inline constexpr std::string_view redis_version = server_name.substr(6, 5);

enum class Yield : std::uint8_t {
  boundary,   // The session is about to take locks. Any session may run next, this one included.
  contended,  // A suspended session holds the lock that this one needs. It tries again when resumed.
};

struct EngineOptions {
  Bug bug = Bug::none;
  std::uint64_t seed = 0;  // Decides SPOP and the other free choices.
  // Unix time in milliseconds, which must never go back. Empty: the system's clock.
  std::function<std::int64_t()> clock_ms;
  // When set, a session calls this at each lock boundary, and instead of ever blocking on a lock. It may
  // switch to another fiber, whose stack should be 1 MiB or more, but must not throw.
  std::function<void(Yield)> yield;
  std::uint16_t port = 0;  // For INFO, by which a client tells that no proxy stands between.
};

struct Shared;

class Engine {
 public:
  explicit Engine(EngineOptions options = {});
  ~Engine();  // Every session must be gone.
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // Frees expired keys that nobody reads, in a bounded amount of work. True when more are due. Replies do
  // not depend on it, and any thread may call it.
  bool reclaim_expired();
  // Frees what UNLINK and the ASYNC flushes have left for later. Any thread may call it.
  void free_discarded();
  // In all databases. An estimate while sessions run.
  [[nodiscard]] std::size_t key_count();

  [[nodiscard]] Shared& shared() { return *shared_; }

 private:
  std::unique_ptr<Shared> shared_;
};

// One client's connection, for use by one thread at a time. Destroying it closes the connection: watches and
// queued commands are dropped, subscriptions end, and a waiting pop is withdrawn. That takes locks, so it may
// call the yield hook.
//
// It gives what a socket would, with one Reply for each value on the wire. So it speaks RESP3 after HELLO 3,
// a SUBSCRIBE has one Reply for each channel, and a message is a Reply in its place among the others.
class Session {
 public:
  // `on_served` is called when another client has served this one's waiting pop or sent it a message, on that
  // client's thread and under its locks. It should only wake whoever will call resume().
  explicit Session(Engine& engine, std::function<void()> on_served = {});
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Runs the commands in order and appends their replies. It never waits for data: when a pop must wait, it
  // and the commands behind it stay unanswered, and blocked() is true. So that memory stays bounded, the
  // commands after 64 MiB of replies are left for resume() too.
  void execute(std::span<const Command> pipeline, std::vector<Reply>& replies);

  // Runs one command, and gives the first value that comes. Empty when it is left unanswered.
  std::optional<Reply> execute(const Command& command);

  [[nodiscard]] bool blocked() const;

  // Whether a server would close the connection: after QUIT, or too many unread messages.
  [[nodiscard]] bool closed() const;

  // When the waiting pop times out, on the engine's clock. Empty if it waits for ever, or nothing waits.
  [[nodiscard]] std::optional<std::int64_t> deadline_ms() const;

  // Appends the messages that have come, and carries on with the commands that were left unanswered, unless a
  // pop is neither served nor timed out. It may be polled.
  void resume(std::vector<Reply>& replies);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace redlin::impl
