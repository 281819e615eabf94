// The transports of one round's clients to a server, over connections that are borrowed from pools.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/targets/server/deployment.h"
#include "harness/targets/server/failover.h"

namespace redlin {

// Its transports are all used on one thread.
class ServerTransportFactory final : public TransportFactory {
 public:
  // `failover` is null for a target that cannot fail over. Throws TransportFailure.
  ServerTransportFactory(Deployment& deployment, FailoverFollower* failover, std::string key_prefix,
                         bool is_cluster);

  std::unique_ptr<Transport> connect(std::size_t client, Scheduler& scheduler) override;
  void redirect(std::size_t client, const Error& redirection) override;
  bool follow_failover() override;

  [[nodiscard]] bool is_deposed() const { return failover_ != nullptr && failover_->is_deposed(primary_); }
  // A failover that no connection showed may have taken writes away at any time.
  [[nodiscard]] bool has_missed_failover() const {
    return failover_ != nullptr && !failover_->is_still_primary(primary_);
  }

  std::vector<Route> routes;                // The clients are spread over these,
  std::size_t first_on_replica = SIZE_MAX;  // but from this one on each has a replica.
  // After this server closes a connection, it runs no more of its commands. A proxy might.
  bool close_ends_commands = false;
  bool has_unwatch = true;
  // A part of some transaction was redirected. The round must then be judged, and not set aside.
  bool saw_partial_redirection = false;

 private:
  Deployment& deployment_;
  FailoverFollower* failover_;
  std::string key_prefix_;
  Primary primary_;
  std::map<std::size_t, Route> asked_routes_;  // By client, for its next connection alone.
};

}  // namespace redlin
