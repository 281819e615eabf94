#include "model/subscriptions.h"

#include <algorithm>
#include <array>

#include "protocol/text.h"

namespace redlin::model {
namespace {

constexpr std::array topic_kinds{TopicKind::channel, TopicKind::pattern, TopicKind::shard};

std::string_view message_word(TopicKind kind) {
  return kind == TopicKind::channel ? "message" : kind == TopicKind::pattern ? "pmessage" : "smessage";
}

std::string encoded_topic(TopicKind kind, std::string_view name) {
  return std::string(1, static_cast<char>(kind)).append(name);
}

}  // namespace

ChannelMessage message_sent_by(Args publish) {
  return {is_word(publish[0], "PUBLISH") ? TopicKind::channel : TopicKind::shard, publish[1], publish[2]};
}

Reply push_of(const ChannelMessage& message) {
  Array parts{Bulk{std::string(message_word(message.kind))}};
  if (message.kind == TopicKind::pattern) parts.emplace_back(Bulk{std::string(message.pattern)});
  parts.emplace_back(Bulk{std::string(message.channel)});
  parts.emplace_back(Bulk{std::string(message.payload)});
  return {ReplyType::push, std::move(parts)};
}

std::optional<ChannelMessage> message_in(const Reply& push) {
  const auto is_string = [](const Reply& part) { return part.is<Bulk>() && part.type == ReplyType::plain; };
  const Array* parts = push.as<Array>();
  if (parts == nullptr || !std::ranges::all_of(*parts, is_string)) return std::nullopt;
  const auto part = [&](std::size_t index) -> std::string_view { return (*parts)[index].as<Bulk>()->bytes; };
  for (const TopicKind kind : topic_kinds) {
    const bool has_pattern = kind == TopicKind::pattern;
    const std::size_t size = has_pattern ? 4 : 3;
    if (parts->size() == size && part(0) == message_word(kind))
      return ChannelMessage{kind, part(size - 2), part(size - 1), has_pattern ? part(1) : std::string_view()};
  }
  return std::nullopt;
}

bool matches_channel(std::string_view pattern, std::string_view channel) {
  return channel.empty() ? pattern.empty() : glob_matches(pattern, channel);
}

std::optional<SubscriptionChange> parse_subscription_change(Args args) {
  constexpr std::array<std::array<std::string_view, 2>, 3> names{
      {{"SUBSCRIBE", "UNSUBSCRIBE"}, {"PSUBSCRIBE", "PUNSUBSCRIBE"}, {"SSUBSCRIBE", "SUNSUBSCRIBE"}}};
  for (const TopicKind kind : topic_kinds) {
    const auto [subscribe, unsubscribe] = names.at(static_cast<std::size_t>(kind));
    if (is_word(args[0], subscribe) || is_word(args[0], unsubscribe))
      return SubscriptionChange{kind, is_word(args[0], subscribe), args.subspan(1)};
  }
  return std::nullopt;
}

bool Subscriptions::contains(TopicKind kind, std::string_view name) const {
  return topics_.contains(encoded_topic(kind, name));
}

std::size_t Subscriptions::count_before(int kind) const {
  return topics_.in_order().count_before([&](const std::string& topic) { return topic.front() < kind; });
}

std::size_t Subscriptions::count(TopicKind kind) const {
  return count_before(static_cast<int>(kind) + 1) - count_before(static_cast<int>(kind));
}

std::vector<std::string_view> Subscriptions::names(TopicKind kind) const {
  std::vector<std::string_view> names;
  const std::size_t past = count_before(static_cast<int>(kind) + 1);
  for (std::size_t index = count_before(static_cast<int>(kind)); index < past; ++index)
    names.push_back(std::string_view(topics_.in_order()[index]).substr(1));
  return names;
}

std::vector<ChannelMessage> Subscriptions::messages_for(const ChannelMessage& published) const {
  std::vector<ChannelMessage> messages;
  if (contains(published.kind, published.channel)) messages.push_back(published);
  if (published.kind == TopicKind::shard) return messages;
  for (const std::string_view pattern : names(TopicKind::pattern)) {
    if (matches_channel(pattern, published.channel))
      messages.push_back({TopicKind::pattern, published.channel, published.payload, pattern});
  }
  return messages;
}

void Subscriptions::set(TopicKind kind, std::string_view name, bool is_subscribed) {
  is_subscribed ? topics_.put(encoded_topic(kind, name)) : topics_.erase(encoded_topic(kind, name));
}

void Subscriptions::follow(const SubscriptionChange& change) {
  for (const std::string_view name : change.names) set(change.kind, name, change.subscribes);
  if (!change.names.empty()) return;
  const Subscriptions before = *this;
  for (const std::string_view name : before.names(change.kind)) set(change.kind, name, false);
}

}  // namespace redlin::model
