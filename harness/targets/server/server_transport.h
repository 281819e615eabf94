// The transports of one round's clients to a server, over connections that are borrowed from pools.
#pragma once

#include <memory>
#include <vector>

#include "harness/targets/server/deployment.h"

namespace redlin {

// Its transports are all used on one thread.
class ServerTransportFactory final : public TransportFactory {
 public:
  std::unique_ptr<Transport> connect(std::size_t client, Scheduler& scheduler) override;

  std::vector<Route> routes;  // The clients are spread over these.
  // After this server closes a connection, it runs no more of its commands. A proxy might.
  bool close_ends_commands = false;
  bool has_unwatch = true;
  // A part of some transaction was redirected. The round must then be judged, and not set aside.
  bool saw_partial_redirection = false;
};

}  // namespace redlin
