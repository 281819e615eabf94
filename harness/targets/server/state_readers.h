// Clients that a target adds to a round, to read all that its keys hold: on each replica while the round runs
// and once it has caught up, and on the primary at the end. Their replies are judged with the rest of the
// history.
#pragma once

#include <cstddef>
#include <span>

#include "harness/client/round_executor.h"
#include "harness/targets/server/deployment.h"
#include "histories/workload/capabilities.h"

namespace redlin {

// For one round, on the thread of its scheduler. It borrows all that it is given.
class StateReaders {
 public:
  // `replica_count` includes the primary's replicas that the run does not know.
  StateReaders(const Round& round, Deployment& deployment, const Capabilities& capabilities,
               std::size_t replica_count, Scheduler& scheduler);

  // With one more client for the primary, and then one for each replica. They need `executor` once it runs.
  [[nodiscard]] const Round& round() const { return round_; }
  void run_on(RoundExecutor& executor) { executor_ = &executor; }

  // Says which clients spoke to which node.
  void add_nodes(History& history) const;

 private:
  using Commands = std::vector<Command>;

  void read_primary(ClientSession& session);
  void read_replica(ClientSession& session, std::size_t replica);
  void read_while_others_write(ClientSession& session, std::size_t participant);
  bool await_catching_up(ConnectionPool& replica, std::string_view marker);
  void read_all(ClientSession& session, std::optional<std::int64_t> synced_ns);
  void add_reads(Commands& commands, std::string_view key, std::string_view type) const;
  std::vector<Operation> send(ClientSession& session, Commands commands) const;

  Round round_;
  Deployment& deployment_;
  const Capabilities& capabilities_;
  std::size_t replica_count_;
  Scheduler& scheduler_;
  RoundExecutor* executor_ = nullptr;
  std::size_t first_reader_;
  std::span<const std::string> keys_;
  bool primary_is_read_ = false;
  bool wait_has_succeeded_ = false;
};

}  // namespace redlin
