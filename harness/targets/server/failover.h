// Follows a target whose primary may be replaced during a run: by Sentinel, by a cluster, or behind a proxy.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "harness/targets/server/deployment.h"

namespace redlin {

inline constexpr std::int64_t failover_ns_max = 30 * second_ns;

// Whether it has a replica that may take over, or else hides that and is said to lose writes.
bool may_fail_over(Deployment& deployment, Durability durability);

// One server, from its promotion to its next change of role.
struct Primary {
  Route route;
  std::string replication_id;  // A promotion or a restart changes it. Empty if the server does not tell.
  std::string former_id;       // That of the primary whose replica it was.
  std::uint64_t generation = 0;
};

// Safe to use from several threads at once. `key` stands for a round's keys.
class FailoverFollower {
 public:
  FailoverFollower(Deployment& deployment, bool is_cluster, bool is_direct);

  // Waits out a failover that is under way. Throws TransportFailure.
  Primary primary_for(std::string_view key);
  // Whether the sentinels have named another one since.
  [[nodiscard]] bool is_deposed(const Primary& primary) const {
    return deployment_.has_sentinels() && primary.generation != generation_;
  }
  // After a connection to `old` has broken: the one that has taken over. None if it was no failover.
  std::optional<Primary> successor_of(const Primary& old, std::string_view key);
  // Asks it. A primary can be demoted, and get another's data, with no connection closed.
  bool is_still_primary(const Primary& primary);

 private:
  Primary ask(std::string_view key, bool trusts_memory);
  Primary await(std::string_view key);
  void forget();

  Deployment& deployment_;
  bool is_cluster_;
  bool is_direct_;
  std::atomic<std::uint64_t> generation_ = 0;
  std::mutex mutex_;  // Guards all below.
  std::map<ConnectionPool*, Primary> known_;
  std::int64_t sentinels_asked_ns_ = 0;
  bool has_given_up_ = false;
};

}  // namespace redlin
