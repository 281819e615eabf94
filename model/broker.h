// The model reaches subscribers only through this interface, as it reaches keys only through Store.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/subscriptions.h"

namespace redlin::model {

class Broker {
 public:
  // The client whose action is running has these from now on.
  virtual void set_subscriptions(const Subscriptions& subscriptions) = 0;
  // Returns how many messages the subscribers get.
  virtual std::int64_t publish(const ChannelMessage& published) = 0;
  // One for each client that is subscribed. It may leave out those that the running command cannot count.
  virtual std::vector<Subscriptions> subscribers() = 0;
  // False if a topic whose name starts so may have further subscribers.
  [[nodiscard]] virtual bool knows_all_subscribers(std::string_view name) const = 0;

 protected:
  ~Broker() = default;
};

}  // namespace redlin::model
