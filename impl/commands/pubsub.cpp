// Subscribing, publishing, and asking who has subscribed.
#include <array>
#include <string>
#include <vector>

#include "impl/client/client.h"
#include "impl/commands/call.h"
#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

// It ends with a count in which shard channels stand apart from the other two families.
void confirm(const HandlerCall& call, ChannelFamily family, std::optional<std::string_view> name) {
  using enum ChannelFamily;
  const Subscriber& subscriber = call.client.subscriber;
  call.out.push(3);
  call.out.bulk(to_lower(call.spec.name));
  name ? call.out.bulk(*name) : call.out.null();
  call.out.count(family == shard ? subscriber.count(shard)
                                 : subscriber.count(plain) + subscriber.count(pattern));
}

// As in Redis, each confirmation is sent by itself even inside EXEC, whose array counts them as one.
template <ChannelFamily family>
void subscribe(const HandlerCall& call) {
  if (family == ChannelFamily::shard && call.wait == nullptr)
    return call.out.error("ERR SSUBSCRIBE is not allowed inside a transaction");
  for (const std::string_view name : call.args.subspan(1)) {
    call.client.subscriber.subscribe(family, name);
    confirm(call, family, name);
  }
}

template <ChannelFamily family>
void unsubscribe(const HandlerCall& call) {
  Subscriber& subscriber = call.client.subscriber;
  const auto leave = [&](std::string_view name) {
    subscriber.unsubscribe(family, name, call.keys.store.has(Bug::publish_counts_departed));
    confirm(call, family, name);
  };
  if (call.args.size() > 1) return void(std::ranges::for_each(call.args.subspan(1), leave));
  if (subscriber.count(family) == 0) return confirm(call, family, std::nullopt);
  std::ranges::for_each(subscriber.names(family), leave);
}

// Gives the number of receivers.
std::size_t post_to(const HandlerCall& call, const SubscribedName& channel, Args words) {
  // A message cannot be taken back.
  if (call.keys.tentative() && !call.keys.locks.covers_all()) throw NeedsAllLocks();
  call.keys.locks.extend_to_mail();
  std::string& message = call.client.shared.channels.message;
  append_request(message, words);
  const bool twice = call.keys.store.has(Bug::message_delivered_twice) && call.in_script;
  std::size_t receivers = channel.departed;
  for (Subscriber* subscriber : channel.subscribers) {
    receivers += subscriber->dropped() ? 0 : 1;
    subscriber->post_message(message);
    if (twice) subscriber->post_message(message);
  }
  constexpr std::size_t kept_bytes_max = std::size_t{1} << 20U;
  message.clear();
  if (message.capacity() > kept_bytes_max) message.shrink_to_fit();
  return receivers;
}

template <ChannelFamily family>
void publish(const HandlerCall& call) {
  using Word = std::string_view;
  ChannelTables& channels = call.client.shared.channels;
  const Word name = call.args[1];
  const Word text = call.args[2];
  std::size_t receivers = 0;
  if (const SubscribedName* channel = channels[family].find(name, hash_bytes(name)))
    receivers +=
        post_to(call, *channel,
                std::array{Word(family == ChannelFamily::shard ? "smessage" : "message"), name, text});
  if (family == ChannelFamily::plain && !channels[ChannelFamily::pattern].empty()) {
    channels[ChannelFamily::pattern].for_each([&](const SubscribedName& pattern) {
      if (glob_matches(pattern.name, name))
        receivers += post_to(call, pattern, std::array{Word("pmessage"), pattern.key(), name, text});
    });
  }
  call.out.count(receivers);
}

template <ChannelFamily family>
void list_channels(const HandlerCall& call) {
  if (call.args.size() > 3) return call.fail_arity();
  std::vector<std::string_view> names;
  call.client.shared.channels[family].for_each([&](const SubscribedName& channel) {
    if (call.args.size() == 2 || glob_matches(call.args[2], channel.name)) names.push_back(channel.name);
  });
  call.out.array(names.size());
  for (const std::string_view name : names) call.out.bulk(name);
}

template <ChannelFamily family>
void count_subscribers(const HandlerCall& call) {
  call.out.array(2 * (call.args.size() - 2));
  for (const std::string_view name : call.args.subspan(2)) {
    const SubscribedName* channel = call.client.shared.channels[family].find(name, hash_bytes(name));
    call.out.bulk(name);
    call.out.count(channel != nullptr ? channel->subscribers.size() : 0);
  }
}

}  // namespace

Bindings pubsub_commands() {
  using enum ChannelFamily;
  return {
      {"SUBSCRIBE", subscribe<plain>},
      {"PSUBSCRIBE", subscribe<pattern>},
      {"SSUBSCRIBE", subscribe<shard>},
      {"UNSUBSCRIBE", unsubscribe<plain>},
      {"PUNSUBSCRIBE", unsubscribe<pattern>},
      {"SUNSUBSCRIBE", unsubscribe<shard>},
      {"PUBLISH", publish<plain>},
      {"SPUBLISH", publish<shard>},
      {"PUBSUB CHANNELS", list_channels<plain>},
      {"PUBSUB SHARDCHANNELS", list_channels<shard>},
      {"PUBSUB NUMSUB", count_subscribers<plain>},
      {"PUBSUB SHARDNUMSUB", count_subscribers<shard>},
      {"PUBSUB NUMPAT",
       [](const HandlerCall& call) { call.out.count(call.client.shared.channels[pattern].size()); }},
  };
}

}  // namespace redlin::impl
