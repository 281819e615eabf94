// The servers behind a target: where they are, connections to them, and their process if we started it.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/client/connection.h"
#include "harness/targets/server/memory_guard.h"
#include "harness/targets/server/server_process.h"
#include "harness/targets/target.h"

namespace redlin {

// Where commands on some keys must go.
struct Route {
  ConnectionPool* node = nullptr;
  bool asking = false;  // Their slot is on its way to that node, so each command must follow an ASKING.

  // Throws TransportFailure.
  [[nodiscard]] std::vector<Reply> call_all(std::span<const Command> commands) const;
};

// Safe to use from several threads at once, but for the functions on the process.
class Deployment {
 public:
  // Returns when every URL serves, and has room for a run. Throws TargetError.
  explicit Deployment(const TargetOptions& options);

  // One for each --target.
  [[nodiscard]] const std::vector<ConnectionPool*>& entries() const { return entries_; }
  // The entries, and the nodes of a cluster that redirections have named.
  std::vector<ConnectionPool*> nodes();
  // Null unless some URL has TLS.
  [[nodiscard]] TlsContext* tls() const { return tls_.get(); }
  [[nodiscard]] std::int64_t patience_ns() const { return patience_ns_; }

  // Follows MOVED and ASK from the first URL to the node that holds this key. Throws TransportFailure, and
  // TargetError for a node without room.
  Route locate(std::string_view key);

  [[nodiscard]] MemoryGuard& memory() { return memory_; }

  void drop_connections();
  // Whether a new connection to each node gets an answer.
  bool all_serve();

  // Null unless we started the server.
  [[nodiscard]] ServerProcess* process() { return process_ ? &*process_ : nullptr; }
  // After a kill. Returns when the server has loaded its data. Throws TargetError.
  void start_again();
  // What the server has printed, with no password in it.
  [[nodiscard]] std::string log() const;

 private:
  ConnectionPool& node_at(const Endpoint& endpoint);
  void wait_until_serving(ConnectionPool& node);
  [[noreturn]] void give_up_on_process(std::string_view what) const;

  std::int64_t patience_ns_;
  SkipTest is_skipped_;
  std::vector<std::string> passwords_;
  MemoryGuard memory_;
  std::shared_ptr<TlsContext> tls_;
  std::optional<ServerProcess> process_;
  std::mutex mutex_;
  std::deque<ConnectionPool> nodes_;
  std::vector<ConnectionPool*> entries_;
};

// True for MOVED, ASK and the other errors by which a cluster sends a client elsewhere or away.
bool is_redirection(const Reply& reply);

}  // namespace redlin
