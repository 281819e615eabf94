#include "harness/targets/server/connection_limit.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/targets/server/introspection.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// A run opens fewer than this, even with all of its sleeping rounds in flight.
constexpr std::int64_t ample_connections = 1024;
// How many are tried on a server that does not tell its limit. Rounds seldom have to wait for more.
constexpr std::uint32_t connections_tried = 64;
// Every sequential pattern fits into these, with a fault beside it.
constexpr std::int64_t connections_wanted = 5;

// Counts the one that asks as free.
std::optional<std::int64_t> ask_free_connections(ConnectionPool& node) {
  const ServerInfo info = ask_info(node, "clients");
  const auto limit = info.number("maxclients");
  const auto connected = info.number("connected_clients");
  if (!limit || !connected) return std::nullopt;
  return *limit - *connected + 1 - info.number("cluster_connections").value_or(0);
}

// Nothing if all of them could be opened.
std::optional<std::int64_t> try_connections(ConnectionPool& node, std::uint32_t count) {
  Scheduler scheduler;
  std::vector<std::unique_ptr<ClientConnection>> held;
  try {
    while (held.size() < count) held.push_back(node.take(scheduler));
    return std::nullopt;
  } catch (const TooManyClients&) {
    return std::ssize(held);
  } catch (const TransportFailure& failure) {
    if (held.empty() || failure.cause == TransportFailure::Cause::garbage) throw;
    held.front()->call(node.ping());  // Throws if the server has failed.
    return std::ssize(held);
  }
}

}  // namespace

ConnectionLimit find_connection_limit(Deployment& deployment, bool is_direct, std::uint32_t clients) {
  ConnectionLimit limit;
  for (ConnectionPool* node : deployment.entries()) {
    // Behind a proxy, INFO does not tell the proxy's own limit.
    std::optional<std::int64_t> free = is_direct ? ask_free_connections(*node) : std::nullopt;
    if (!free) {
      const std::uint32_t tried = std::max(connections_tried, clients + 2);
      free = try_connections(*node, tried);
      if (!free) limit.count = std::min(limit.count, tried);
    }
    if (!free || *free >= ample_connections) continue;
    if (*free < 2) {
      throw TargetError(fmt::format("{} takes only one more connection, and redlin needs two",
                                    printable(node->endpoint().url())));
    }
    const std::int64_t wanted = std::min(*free, std::max<std::int64_t>(connections_wanted, clients));
    const std::int64_t share = deployment.process() != nullptr ? *free : std::max(*free / 2, wanted);
    limit = {std::min(limit.count, static_cast<std::uint32_t>(share)), true};
  }
  if (limit.is_servers) {
    for (ConnectionPool* node : deployment.nodes()) node->retry_refused_connections();
  }
  return limit;
}

ConnectionBudget::Reservation::Reservation(ConnectionBudget& budget, std::size_t count)
    : budget_(budget), count_(std::clamp<std::size_t>(count, 1, budget.total_)) {
  std::unique_lock lock(budget_.mutex_);
  const std::uint64_t ticket = budget_.tickets_issued_++;
  budget_.changed_.wait(lock, [&] {
    return ticket == budget_.tickets_served_ && budget_.reserved_ + count_ <= budget_.total_;
  });
  ++budget_.tickets_served_;
  budget_.reserved_ += count_;
  budget_.changed_.notify_all();
}

ConnectionBudget::Reservation::~Reservation() {
  const std::scoped_lock lock(budget_.mutex_);
  budget_.reserved_ -= count_;
  budget_.changed_.notify_all();
}

}  // namespace redlin
