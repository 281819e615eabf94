// What one client has subscribed to, and the messages that this brings it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/value.h"
#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin::model {

// A topic is what a client subscribes to: a channel, a pattern of channels, or a shard channel.
enum class TopicKind : std::uint8_t { channel, pattern, shard };

// Borrows its bytes.
struct ChannelMessage {
  TopicKind kind = TopicKind::channel;  // Of the subscription that it comes by.
  std::string_view channel;
  std::string_view payload;
  std::string_view pattern;  // Only for TopicKind::pattern.
  bool operator==(const ChannelMessage&) const = default;
};

// What a PUBLISH or an SPUBLISH of valid arity sends.
ChannelMessage message_sent_by(Args publish);
Reply push_of(const ChannelMessage& message);
// None unless the value is a well-formed message, in either protocol.
std::optional<ChannelMessage> message_in(const Reply& push);

// Unlike a key, a channel with an empty name does not match "*".
bool matches_channel(std::string_view pattern, std::string_view channel);

// SUBSCRIBE, UNSUBSCRIBE or one of their kin.
struct SubscriptionChange {
  TopicKind kind = TopicKind::channel;
  bool subscribes = false;
  Args names;  // None for every topic of its kind.
};
// None for any other command.
std::optional<SubscriptionChange> parse_subscription_change(Args args);

// A regular value, and cheap to copy.
class Subscriptions {
 public:
  Subscriptions() = default;
  explicit Subscriptions(MemberSet encoded) : topics_(std::move(encoded)) {}
  [[nodiscard]] const MemberSet& encoded() const { return topics_; }

  [[nodiscard]] bool empty() const { return topics_.empty(); }
  [[nodiscard]] bool contains(TopicKind kind, std::string_view name) const;
  [[nodiscard]] std::size_t count(TopicKind kind) const;
  // In order. They are valid until the next change.
  [[nodiscard]] std::vector<std::string_view> names(TopicKind kind) const;
  // What the client gets when this is published: one message for its channel, then one for each pattern.
  [[nodiscard]] std::vector<ChannelMessage> messages_for(const ChannelMessage& published) const;

  void set(TopicKind kind, std::string_view name, bool is_subscribed);
  void follow(const SubscriptionChange& change);

  bool operator==(const Subscriptions&) const = default;

 private:
  [[nodiscard]] std::size_t count_before(int kind) const;

  MemberSet topics_;  // Each name follows one byte for its kind.
};

}  // namespace redlin::model
