// The brute force's subscribers. A wire is all that the server has written to one connection, replies and
// messages alike. The history shows the start of each wire, and its connection may close after that.
#pragma once

#include <span>
#include <vector>

#include "histories/format/history.h"
#include "model/broker.h"

namespace redlin::oracle {

// For each client, its replies and pushes in the order of their arrival.
using Arrivals = std::vector<std::vector<const Operation*>>;
Arrivals arrivals_of(const History& history);

struct Wire {
  model::Subscriptions subscriptions;
  std::size_t written = 0;  // How many of its client's arrivals.
  bool is_closed = false;
  bool operator==(const Wire&) const = default;
};

// Writes what one step of `client` sends at `now_ns`.
class WireBroker final : public model::Broker {
 public:
  WireBroker(const Header& header, const Arrivals& arrivals, std::span<Wire> wires, std::uint32_t client,
             std::int64_t now_ns)
      : header_(&header), arrivals_(&arrivals), wires_(wires), client_(client), now_ns_(now_ns) {}
  WireBroker(const WireBroker&) = delete;
  WireBroker& operator=(const WireBroker&) = delete;
  ~WireBroker() = default;

  // Ends a step that answers its command. False unless the history shows all that the step wrote.
  bool write_reply();

  void set_subscriptions(const model::Subscriptions& subscriptions) override;
  std::int64_t publish(const model::ChannelMessage& published) override;
  std::vector<model::Subscriptions> subscribers() override;
  [[nodiscard]] bool knows_all_subscribers(std::string_view name) const override;

 private:
  // Null past the end of what the history shows.
  [[nodiscard]] const Operation* next_arrival(std::uint32_t client) const;
  [[nodiscard]] bool must_be_counted(std::uint32_t client) const;
  void write_reply_if_next();
  void write_messages(std::uint32_t client, std::vector<model::ChannelMessage> messages);

  const Header* header_;
  const Arrivals* arrivals_;
  std::span<Wire> wires_;
  std::uint32_t client_;
  std::int64_t now_ns_;
  bool has_replied_ = false;
  bool fits_ = true;
};

}  // namespace redlin::oracle
