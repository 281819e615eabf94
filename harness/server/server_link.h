// A client's link to a server, over a connection that is borrowed from a pool.
#pragma once

#include <memory>

#include "harness/server/deployment.h"

namespace redlin {

class ServerLink final : public Link {
 public:
  // `closing_settles`: once this server has closed a connection, it runs none of its commands. A proxy may.
  ServerLink(Route route, Scheduler& scheduler, bool closing_settles)
      : route_(route), connection_(route.node->take(scheduler)), closing_settles_(closing_settles) {}

  void send(std::span<const Command> commands, bool torn) override;
  bool receive(std::vector<Reply>& replies, std::int64_t patience_ns) override;
  bool sever() override;
  void release(std::span<const Operation> operations) override;

 private:
  void ask_before(const Command& command);

  Route route_;
  std::unique_ptr<Connection> connection_;
  bool closing_settles_;
  bool sent_multi_ = false;
};

}  // namespace redlin
