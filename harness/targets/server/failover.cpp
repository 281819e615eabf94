#include "harness/targets/server/failover.h"

#include "harness/client/interrupt.h"
#include "harness/targets/server/introspection.h"

namespace redlin {
namespace {

constexpr std::int64_t sentinel_interval_ns = 20 * millisecond_ns;

}  // namespace

bool may_fail_over(Deployment& deployment, Durability durability) {
  if (deployment.has_sentinels()) return true;
  if (deployment.process() != nullptr || !deployment.replicas().empty()) return false;
  ConnectionPool& entry = *deployment.entries().front();
  const Reply nodes = call_or_error(entry, {"CLUSTER", "NODES"});
  if (nodes.is<Bulk>()) return bulk_text(nodes).find("slave") != std::string::npos;
  const auto replicas = ask_info(entry, "replication").number("connected_slaves");
  return deployment.entries().size() == 1 && (replicas ? *replicas > 0 : durability == Durability::snapshot);
}

FailoverFollower::FailoverFollower(Deployment& deployment, bool is_cluster, bool is_direct)
    : deployment_(deployment), is_cluster_(is_cluster), is_direct_(is_direct) {
  if (is_cluster) deployment.learn_cluster_nodes();
}

void FailoverFollower::forget() {
  ++generation_;
  known_.clear();
  deployment_.drop_connections();
}

// With the mutex held. Throws TransportFailure unless a primary takes writes.
Primary FailoverFollower::ask(std::string_view key, bool trusts_memory) {
  if (deployment_.has_sentinels() &&
      (!trusts_memory || monotonic_ns() > sentinels_asked_ns_ + sentinel_interval_ns)) {
    sentinels_asked_ns_ = monotonic_ns();
    if (deployment_.follow_sentinels()) forget();
  }
  const Route route = is_cluster_ ? deployment_.locate(key) : Route{deployment_.entries().front()};
  const auto known = known_.find(route.node);
  if (trusts_memory && known != known_.end())
    return {route, known->second.replication_id, known->second.former_id, generation_};
  const Command removal{"DEL", key};
  if (const Reply reply = route.call_all({&removal, 1}).front(); reply.is<Error>())
    throw TransportFailure(TransportFailure::Cause::closed, "took no writes: " + show_reply(reply));
  const ServerInfo info = ask_info(*route.node, "replication");
  Primary primary{route, std::string(info.field("master_replid").value_or("")),
                  std::string(info.field("master_replid2").value_or(""))};
  if (known != known_.end() && known->second.replication_id != primary.replication_id) forget();
  primary.generation = generation_;
  return known_[route.node] = primary;
}

// With the mutex held.
Primary FailoverFollower::await(std::string_view key) {
  Scheduler scheduler;
  for (const std::int64_t deadline_ns = monotonic_ns() + failover_ns_max;;
       scheduler.sleep(sentinel_interval_ns)) {
    try {
      return ask(key, false);
    } catch (const TransportFailure&) {
      if (monotonic_ns() > deadline_ns || interrupted()) throw;
      deployment_.drop_connections();
      if (is_cluster_) deployment_.enter_at_another_node();
    }
  }
}

Primary FailoverFollower::primary_for(std::string_view key) {
  const std::scoped_lock lock(mutex_);
  try {
    return ask(key, true);
  } catch (const TransportFailure&) {
    return await(key);
  }
}

std::optional<Primary> FailoverFollower::successor_of(const Primary& old, std::string_view key) {
  const std::scoped_lock lock(mutex_);
  // Many rounds may wait here, and one wait in vain is enough.
  if (has_given_up_) return std::nullopt;
  try {
    Primary next = await(key);
    if (next.route.node != old.route.node) {
      deployment_.retire(*old.route.node);
      return next;
    }
    if (old.replication_id.empty()) return next;
    // A server that crashed, and was started again at its address, has a new ID too.
    const bool was_promoted =
        next.former_id == old.replication_id || !is_direct_ || deployment_.has_sentinels();
    return next.replication_id != old.replication_id && was_promoted ? std::optional(next) : std::nullopt;
  } catch (const TransportFailure&) {
    has_given_up_ = true;
    return std::nullopt;
  }
}

bool FailoverFollower::is_still_primary(const Primary& primary) {
  if (primary.replication_id.empty()) return true;
  try {
    const ServerInfo info = ask_info(*primary.route.node, "replication");
    if (info.field("role") == "master" && info.field("master_replid") == primary.replication_id) return true;
  } catch (const TransportFailure&) {
    deployment_.drop_connections();
  }
  const std::scoped_lock lock(mutex_);
  known_.erase(primary.route.node);
  return false;
}

}  // namespace redlin
