// The servers behind a target: where they are, connections to them, and their process if we started it.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/client/connection.h"
#include "harness/targets/server/memory_guard.h"
#include "harness/targets/server/sentinel.h"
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

  // One for each --target. For sentinels, it is the primary that they last named.
  [[nodiscard]] std::vector<ConnectionPool*> entries();
  // Those that may hold the run's keys: the entries, and the nodes of a cluster that redirections have named.
  std::vector<ConnectionPool*> nodes();
  [[nodiscard]] std::span<ConnectionPool* const> replicas() const { return replicas_; }
  // Null unless some URL has TLS.
  [[nodiscard]] TlsContext* tls() const { return tls_.get(); }
  [[nodiscard]] std::int64_t patience_ns() const { return patience_ns_; }

  // Follows MOVED and ASK from the first URL to the node that holds this key. Throws TransportFailure, and
  // TargetError for a node without room.
  Route locate(std::string_view key);
  // Where a MOVED or an ASK from that node leads. Throws as locate() does.
  Route redirected(const ConnectionPool& from, const Error& redirection);

  // These serve a failover, and are for one thread at a time.
  [[nodiscard]] bool has_sentinels() const { return sentinels_.has_value(); }
  // True if they name another primary than before. Throws as Sentinels do.
  bool follow_sentinels();
  void learn_cluster_nodes();
  // The first entry may be the node that has failed.
  void enter_at_another_node();
  // It is a primary no longer.
  void retire(ConnectionPool& node);

  [[nodiscard]] MemoryGuard& memory() { return memory_; }

  void drop_connections();
  // Whether a new connection to each node gets an answer.
  bool all_serve();

  // Null unless we started the server. The first of several is the primary, or the entry of the cluster.
  [[nodiscard]] ServerProcess* process(std::size_t node = 0) {
    return processes_.empty() ? nullptr : &processes_.at(node);
  }
  // Null if all that we started are running.
  [[nodiscard]] ServerProcess* ended_process();
  [[nodiscard]] std::span<ConnectionPool* const> spawned_nodes() const { return spawned_; }
  // An index into those. Throws TransportFailure.
  std::size_t spawned_owner_of(std::string_view key);
  // After a kill. Returns when the server has loaded its data, and has joined the others. Throws TargetError.
  void start_again(std::size_t node);
  // Kills all that we started, and does the same.
  void restart_all();
  // What a server that has ended printed, or else the first one, with no password in it.
  [[nodiscard]] std::string log();

 private:
  ConnectionPool& pool_for(const Endpoint& endpoint);
  ConnectionPool& pool_for(std::string_view url, const TargetOptions& options);
  ConnectionPool& node_at(const Endpoint& endpoint);
  void spawn(const TargetOptions& options, std::span<const std::string> urls);
  void prepare(ConnectionPool& node, const TargetOptions& options);
  void rejoin(std::size_t node);
  void wait_until_serving(ConnectionPool& node);
  [[noreturn]] void give_up_on_process(std::string_view what);

  std::int64_t patience_ns_;
  SkipTest is_skipped_;
  std::vector<std::string> passwords_;
  MemoryGuard memory_;
  std::shared_ptr<TlsContext> tls_;
  std::deque<ServerProcess> processes_;
  std::vector<ConnectionPool*> spawned_;  // One for each process.
  bool is_own_cluster_ = false;
  std::vector<ConnectionPool*> replicas_;
  std::optional<Sentinels> sentinels_;
  std::mutex mutex_;  // Guards all below.
  std::deque<ConnectionPool> pools_;
  std::vector<ConnectionPool*> nodes_;
  std::vector<ConnectionPool*> entries_;
};

// True for MOVED, ASK and the other errors by which a cluster sends a client elsewhere or away.
bool is_redirection(const Reply& reply);

}  // namespace redlin
