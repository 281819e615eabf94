// Any RESP server as a target, over real connections.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <shared_mutex>

#include "harness/targets/server/capability_probe.h"
#include "harness/targets/server/connection_limit.h"
#include "harness/targets/server/cross_slot_check.h"
#include "harness/targets/server/introspection.h"
#include "harness/targets/server/key_cleaner.h"
#include "harness/targets/server/nemesis.h"
#include "harness/targets/server/server_transport.h"
#include "harness/targets/server/state_readers.h"
#include "harness/targets/target_factories.h"
#include "histories/format/anomaly_kinds.h"
#include "protocol/cores.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// The most memory that a user's program may ask of a shared server.
constexpr std::int64_t shared_request_bytes_max = std::int64_t{256} << 20U;

bool has_fault(const Round& round, ServerFault::Kind kind) {
  return std::ranges::count(round.faults, kind, &ServerFault::kind) > 0;
}

// What was sent straight to a primary cannot reach its successor later.
void end_lost_operations_at_failovers(History& history) {
  for (const Event& event : history.events) {
    if (event.kind != Event::Kind::restart) continue;
    for (Operation& operation : history.operations) {
      if (operation.lost && operation.call_ns <= event.time_ns)
        operation.return_ns = std::min(operation.return_ns, event.time_ns);
    }
  }
}

class ServerTarget final : public Target {
 public:
  explicit ServerTarget(const TargetOptions& options);
  ~ServerTarget() override;

  [[nodiscard]] const TargetInfo& info() const override { return info_; }
  std::string fresh_prefix() override {
    return next_prefix(info_.capabilities.cluster || info_.capabilities.hash_tag);
  }
  [[nodiscard]] bool wants_alone(const Requirements& requirements, std::uint64_t /*seed*/) const override {
    return requirements.exclusive();
  }
  Recording play(const Round& round) override;
  bool recover() override;
  void drop_connections() override { deployment_.drop_connections(); }
  bool request_restart() override {
    return info_.has_process && info_.capabilities.exclusive && (has_failed_ = true);
  }
  void defer_eviction_checks() override { may_skip_eviction_check_ = true; }
  void require_no_eviction() override {
    may_skip_eviction_check_ = false;
    const ConnectionBudget::Reservation connection(connections_, 1);
    for (ConnectionPool* node : deployment_.nodes()) {
      if (!has_failed_) deployment_.memory().require_no_eviction(*node, false);
    }
  }

 private:
  std::string next_prefix(bool tagged);
  Recording flush_and_execute(const Round& round);
  bool flush_server();
  [[nodiscard]] Durability durability_of(const Round& round) const {
    return round.requirements.durability.value_or(durability_);
  }
  // A cluster is never flushed, and its faults need no flush, as it has no rounds on whole databases.
  [[nodiscard]] bool needs_flush(const Round& round) const {
    return round.requirements.exclusive() && !(info_.is_own_cluster && !round.faults.empty());
  }
  [[nodiscard]] bool reads_state(const Round& round) const {
    return replica_count_ > 0 || has_fault(round, ServerFault::Kind::kill);
  }
  Recording execute(const Round& round);
  bool is_still_up();
  std::string run_ids();
  void diagnose(ServerFailure& server_failure);

  Durability durability_;
  std::function<void(const LeftoverKeys&)> on_leftover_keys_;
  Deployment deployment_;
  std::string run_prefix_ = new_run_prefix();
  std::atomic<std::uint64_t> prefixes_{0};
  TargetInfo info_;
  bool shares_our_clock_ = false;
  bool is_direct_ = false;
  std::string run_ids_;
  std::size_t replica_count_ = 0;  // If any is tested, all that the primary has.
  std::optional<FailoverFollower> failover_;
  std::optional<KeyCleaner> cleaner_;
  std::shared_mutex round_mutex_;
  ConnectionBudget connections_;  // Whoever holds some of it must not wait for round_mutex_.
  std::mutex diagnose_mutex_;
  std::atomic<bool> has_failed_{false};
  std::atomic<bool> may_skip_eviction_check_{false};
  bool gone_ = false;
};

ServerTarget::ServerTarget(const TargetOptions& options)
    : durability_(options.durability), on_leftover_keys_(options.on_leftover_keys), deployment_(options) {
  std::string name;
  for (const ConnectionPool* entry : deployment_.entries())
    name += (name.empty() ? "" : " ") + entry->endpoint().url();
  if (deployment_.has_sentinels()) name = without_password(options.targets.front());
  try {
    ProbeResult found = probe_server(deployment_, options, next_prefix(true));
    info_ = std::move(found.info);
    shares_our_clock_ = found.shares_our_clock;
    is_direct_ = found.is_direct;
    run_ids_ = run_ids();
    if (!deployment_.replicas().empty()) {
      if (info_.capabilities.cluster) throw TargetError("the replicas of a cluster cannot be tested");
      const auto connected =
          ask_info(*deployment_.entries().front(), "replication").number("connected_slaves");
      replica_count_ = std::max<std::size_t>(connected.value_or(0), deployment_.replicas().size());
    }
    if (may_fail_over(deployment_, durability_))
      failover_.emplace(deployment_, info_.capabilities.cluster, is_direct_);
    const ConnectionLimit limit = find_connection_limit(deployment_, is_direct_, options.clients);
    connections_.set_total(limit.count);
    if (limit.is_servers) info_.capabilities.clients_max = limit.count;
    const bool checks_slots = info_.capabilities.cluster && !info_.capabilities.lacks.contains("MULTI");
    // Two slots may be on one node or on two, which are different checks.
    for (int attempt = 0; checks_slots && attempt < 8 && !info_.cross_slot_fault; ++attempt) {
      info_.cross_slot_fault = try_cross_slot_transaction(deployment_, fresh_prefix(), fresh_prefix());
    }
  } catch (const TransportFailure& failure) {
    throw TargetError(fmt::format("{} {}", printable(name), failure.what()));
  }
  info_.name = name;
  info_.has_process = deployment_.process() != nullptr;
  info_.spawned_nodes = deployment_.spawned_nodes().size();
  info_.is_own_cluster = options.cluster_size > 0;
  // One more than the cores, so that the server has work while a history is being checked.
  info_.workers = std::min(usable_cores() + 1, 8U);
  info_.real_waits = true;
  if (!info_.capabilities.exclusive) info_.request_bytes_max = shared_request_bytes_max;
  // A string takes up to twice its length, and a reply may hold a copy.
  if (const auto room_bytes = deployment_.memory().room_bytes())
    info_.request_bytes_max = std::min(*room_bytes / 8, shared_request_bytes_max);
  cleaner_.emplace(deployment_, info_.capabilities, run_prefix_);
}

ServerTarget::~ServerTarget() {
  // A spawned server is cleaned too, as it need not keep its data in {dir}.
  for (const LeftoverKeys& keys : cleaner_->finish(gone_)) {
    if (on_leftover_keys_ && !info_.capabilities.exclusive) on_leftover_keys_(keys);
  }
}

std::string ServerTarget::next_prefix(bool tagged) {
  const std::uint64_t number = prefixes_++;
  // A proxy's hash may put consecutive numbers on one shard, so the tag is scrambled. That keeps it unique.
  return tagged ? fmt::format("{}{{{:x}}}:", run_prefix_, (number * 0x9e3779b97f) & 0xffffffffff)
                : fmt::format("{}{:x}:", run_prefix_, number);
}

Recording ServerTarget::play(const Round& round) {
  if (needs_flush(round) && !info_.capabilities.exclusive) {
    throw TargetError(
        fmt::format("refused to run what reaches beyond redlin's own keys ({}) on a shared server",
                    printable(round.requirements.exclusive_because, show_width)));
  }
  if (!info_.has_process) refuse_faults(round);
  if (has_fault(round, ServerFault::Kind::move) && !info_.is_own_cluster)
    throw TargetError("a slot can be moved only with --spawn-cluster");
  if (round.clients.size() > info_.capabilities.clients_max) {
    throw TargetError(fmt::format("a round has {} clients, and the server can spare only {} connections",
                                  round.clients.size(), info_.capabilities.clients_max));
  }
  std::unique_lock alone(round_mutex_, std::defer_lock);
  std::shared_lock together(round_mutex_, std::defer_lock);
  if (round.requirements.exclusive() || !round.faults.empty()) {
    alone.lock();
  } else {
    together.lock();
  }
  const ConnectionBudget::Reservation connections(
      connections_, std::min<std::size_t>(round.clients.size() + (reads_state(round) ? 1 : 0),
                                          info_.capabilities.clients_max));
  Recording recording = flush_and_execute(round);
  recording.history.header.server = info_.server;
  recording.history.header.settings = info_.settings;
  // On a shared server, somebody may subscribe to every channel.
  recording.history.header.no_other_subscribers = info_.capabilities.exclusive;
  recording.history.header.durability = durability_of(round);
  if (recording.server_failure) diagnose(*recording.server_failure);
  if (has_failed_) {
    cleaner_->leave_for_final_scan(round);
  } else {
    cleaner_->clear_after(round, recording.history);
  }
  return recording;
}

Recording ServerTarget::flush_and_execute(const Round& round) {
  try {
    const bool cache_empty = needs_flush(round) && flush_server();
    Recording recording = execute(round);
    recording.history.header.script_cache_unknown = !cache_empty;
    // SCRIPT FLUSH undoes what a script did to the interpreter, which the next round would otherwise meet.
    if (round.requirements.exclusive() && round.requirements.runs_foreign_scripts && round.faults.empty() &&
        !recording.server_failure)
      flush_server();
    return recording;
  } catch (const TransportFailure& failure) {
    return recording_of_failure(failure, "Between two rounds");
  }
}

// Returns whether the script cache is now known to be empty.
bool ServerTarget::flush_server() {
  const auto has = [&](const Command& command) { return info_.capabilities.lacked_by(command).empty(); };
  std::vector<Command> commands{{"FLUSHALL"}};
  for (const std::string_view container : {"SCRIPT", "FUNCTION"}) {
    if (has({container, "FLUSH"})) commands.push_back({container, "FLUSH"});
  }
  for (const Reply& reply : deployment_.entries().front()->call_all(commands)) {
    if (reply.is<Error>())
      throw TransportFailure(TransportFailure::Cause::moved, "refused a flush: " + show_reply(reply));
  }
  return has({"SCRIPT", "FLUSH"});
}

Recording ServerTarget::execute(const Round& round) {
  ServerTransportFactory transports(deployment_, failover_ ? &*failover_ : nullptr, round.key_prefix,
                                    info_.capabilities.cluster);
  transports.follows_redirections = has_fault(round, ServerFault::Kind::move);
  transports.close_ends_commands = is_direct_;
  transports.needs_hello = info_.capabilities.lacks.contains(features::resp2);
  transports.has_unwatch = !info_.capabilities.lacks.contains("UNWATCH");
  const std::int64_t origin_ns = monotonic_ns();
  const std::int64_t epoch_ns = unix_ns_at(origin_ns);
  Scheduler scheduler(SchedulerMode::sockets, round.seed, origin_ns);
  const std::int64_t own_patience_ns = round.requirements.patience_ms * millisecond_ns;
  std::optional<StateReaders> readers;
  if (reads_state(round)) readers.emplace(round, deployment_, info_.capabilities, replica_count_, scheduler);
  transports.first_on_replica = round.clients.size() + 1;
  RoundExecutor executor(readers ? readers->round() : round, transports,
                         own_patience_ns > 0 ? own_patience_ns : deployment_.patience_ns());
  if (readers) readers->run_on(executor);
  executor.add_clients(scheduler);
  if (!round.faults.empty())
    scheduler.add([&] { inject_faults(executor, scheduler, deployment_, durability_of(round)); });
  scheduler.run();
  if (failover_) executor.await_server(scheduler);
  Recording recording = executor.finish();
  if (readers) readers->add_nodes(recording.history);
  if (failover_ && is_direct_) end_lost_operations_at_failovers(recording.history);
  if (!recording.server_failure && recording.void_because.empty() && transports.has_missed_failover())
    recording.void_because = "the primary changed with no connection broken";
  for (const Route& route : transports.routes) {
    if (!recording.server_failure)
      deployment_.memory().require_no_eviction(*route.node, may_skip_eviction_check_);
  }
  if (shares_our_clock_) recording.history.header.epoch_ns = epoch_ns;
  // Keys expire by the wall clock, and the history has monotonic times, so a step between them voids it.
  if (std::abs(unix_ns_at(origin_ns) - epoch_ns) > millisecond_ns / 2 && !recording.server_failure) {
    recording.void_because = "this machine's clock was set";
  }
  return recording;
}

// A supervisor may have started it again at once, which gives it another run_id.
bool ServerTarget::is_still_up() {
  if (!deployment_.all_serve()) return false;
  if (deployment_.process() != nullptr) return deployment_.ended_process() == nullptr;
  try {
    return run_ids_.empty() || deployment_.has_sentinels() || run_ids() == run_ids_;
  } catch (const std::runtime_error&) {
    return false;
  }
}

std::string ServerTarget::run_ids() {
  std::string ids;
  for (ConnectionPool* entry : deployment_.entries())
    ids += ask_info(*entry, "server").field("run_id").value_or("");
  return ids;
}

// Tells a crash from one closed connection, and adds how a spawned server ended and what it logged.
void ServerTarget::diagnose(ServerFailure& server_failure) {
  const std::scoped_lock lock(diagnose_mutex_);
  if (server_failure.kind == kinds::server_crash && !has_failed_ && is_still_up()) {
    server_failure.kind = kinds::connection_closed;
    server_failure.sentence += " It still serves other connections.";
    server_failure.log = deployment_.log();
    return;
  }
  has_failed_ = true;
  if (deployment_.process() == nullptr) return;
  // A dying process closes its sockets a moment before it can be waited for.
  Scheduler scheduler;
  for (int naps = 0;
       naps < 20 && server_failure.kind == kinds::server_crash && deployment_.ended_process() == nullptr;
       ++naps) {
    scheduler.sleep(5 * millisecond_ns);
  }
  if (ServerProcess* ended = deployment_.ended_process()) {
    server_failure.kind = kinds::server_crash;
    server_failure.sentence +=
        fmt::format(" {} {}.", ended == deployment_.process() ? "It" : "Another of its nodes",
                    ended->exit_reason().value());
  }
  server_failure.log = deployment_.log();
}

bool ServerTarget::recover() {
  const std::unique_lock alone(round_mutex_);
  deployment_.drop_connections();
  if (!has_failed_) return true;
  try {
    if (deployment_.process() != nullptr) deployment_.restart_all();
    for (ConnectionPool* entry : deployment_.entries()) entry->call(entry->ping());
    if (!run_ids_.empty()) run_ids_ = run_ids();
    has_failed_ = false;
  } catch (const std::runtime_error&) {
    gone_ = true;
  }
  return !gone_;
}

}  // namespace

std::unique_ptr<Target> open_server(const TargetOptions& options) {
  raise_file_limit();  // Dozens of sleeping rounds may be open at once, with several connections each.
  return std::make_unique<ServerTarget>(options);
}

}  // namespace redlin
