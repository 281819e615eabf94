// A client's blocking pop while it waits. It holds no thread.
//
// A step that writes on a stripe with waiters runs under all locks. Before it releases them it runs each
// pop that can now succeed, oldest first, and leaves the reply here for the owner to collect.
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
  explicit Waiter(std::function<void()> on_served) : on_served_(std::move(on_served)) {}

  // The owner's side. begin() needs the pop's stripes held, and end() takes them.
  [[nodiscard]] bool waiting() const { return spec_ != nullptr; }
  [[nodiscard]] std::optional<std::int64_t> deadline_ms() const {
    return waiting() ? deadline_ms_ : std::nullopt;
  }
  [[nodiscard]] bool due(const StripedStore& store) const;  // Served, or timed out.
  void begin(const HandlerCall& call, const WaitRequest& request);
  void end(LockedKeys& keys, Output& out);

  // The writer's side: serves whoever waits on `keys.ready`.
  static void serve_ready(LockedKeys& keys, Client& writer);

 private:
  struct QueuePlace {
    AwaitedName* awaited;
    std::list<AwaitedName::Place>::iterator place;
  };

  static Waiter* first_in_queue(LockedKeys& keys, const DatabaseKey& key);
  void serve(LockedKeys& keys, Client& writer);
  void withdraw(StripedStore& store);

  std::function<void()> on_served_;
  const CommandSpec* spec_ = nullptr;
  Command command_;
  Kind kind_ = Kind::list;
  std::optional<std::int64_t> deadline_ms_;
  std::vector<std::size_t> stripes_;

  // Guarded by those stripes.
  std::vector<QueuePlace> places_;
  Output reply_;
  std::atomic<bool> served_ = false;
};

}  // namespace redlin::impl
