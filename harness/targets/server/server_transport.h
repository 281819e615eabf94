// A client's transport to a server, over a connection that is borrowed from a pool.
#pragma once

#include <memory>

#include "harness/targets/server/deployment.h"
#include "protocol/transaction_parser.h"

namespace redlin {

// What the transports of one round share. They are all on one thread.
struct LinkContext {
  // Once this server has closed a connection, it runs none of its commands. A proxy may.
  bool closing_settles = false;
  bool has_unwatch = true;
  // A part of some transaction was redirected. The round must then be judged, and not set aside.
  bool saw_partial_redirection = false;
};

class ServerTransport final : public Transport {
 public:
  ServerTransport(Route route, Scheduler& scheduler, LinkContext& context)
      : route_(route), connection_(route.node->take(scheduler)), context_(context) {}

  void send(std::span<const Command> commands, bool torn) override;
  bool receive(std::vector<Reply>& replies, std::int64_t patience_ns) override;
  bool close_now() override;
  void release(std::span<const Operation> operations) override;

 private:
  void ask_before(const Command& command);

  Route route_;
  std::unique_ptr<ClientConnection> connection_;
  LinkContext& context_;
  TransactionParser asked_;  // Follows the commands that are sent while the route needs ASKING.
};

}  // namespace redlin
