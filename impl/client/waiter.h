// A client's blocking pop or stream read while it waits. It holds no thread.
//
// A step that writes on a stripe with waiters runs under all locks. Before it releases them it runs the
// commands that wait on its keys again, oldest first, and leaves any reply here for the owner to collect.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "impl/commands/call.h"
#include "protocol/command.h"

namespace redlin::impl {

class Waiter {
 public:
  // `on_served` is also called when deadline_ms() has come closer.
  Waiter(Client& owner, std::function<void()> on_served) : owner_(owner), on_served_(std::move(on_served)) {}

  // The owner's side. begin() needs the command's stripes held; the others take what they need.
  [[nodiscard]] bool waiting() const { return spec_ != nullptr; }
  [[nodiscard]] std::optional<std::int64_t> deadline_ms() const;  // Of the timeout or the next retry.
  [[nodiscard]] bool due(const StripedStore& store) const;        // Served, or timed out.
  [[nodiscard]] const Command& command() const { return command_; }
  void begin(const HandlerCall& call, const WaitRequest& request);
  void retry_if_due(LockedKeys& keys);
  void end(LockedKeys& keys, Output& out);

  // The writer's side: serves whoever waits on `keys.ready`.
  static void serve_ready(LockedKeys& keys);
  Output& reply() { return reply_; }  // For `on_served`, which may take it.

 private:
  struct QueuePlace {
    AwaitedName* awaited;
    std::list<AwaitedName::Place>::iterator place;
  };
  static constexpr std::int64_t never = integer_max;

  static void serve_key(LockedKeys& keys, const DatabaseKey& key);
  void run_again(LockedKeys& keys);
  void withdraw(StripedStore& store);

  Client& owner_;
  std::function<void()> on_served_;
  const CommandSpec* spec_ = nullptr;
  Command command_;
  Kind kind_ = Kind::list;
  bool needs_keys_ = false;
  std::string_view timeout_reply_;
  std::int64_t deadline_ms_ = never;
  std::vector<std::size_t> stripes_;

  // Guarded by those stripes.
  std::vector<QueuePlace> places_;
  Output reply_;
  std::atomic<std::int64_t> retry_ms_ = never;
  std::atomic<bool> served_ = false;
};

}  // namespace redlin::impl
