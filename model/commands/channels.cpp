// Subscribing and publishing. A step with no broker knows of no subscriber, and so allows any number.
#include <set>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

bool knows_all(const Context& context, std::string_view name) {
  return context.environment.broker != nullptr && context.environment.broker->knows_all_subscribers(name);
}

std::vector<Subscriptions> known_subscribers(const Context& context) {
  Broker* broker = context.environment.broker;
  return broker != nullptr ? broker->subscribers() : std::vector<Subscriptions>();
}

Reply confirmation(const Context& context, Args args, TopicKind kind, Reply name) {
  const Subscriptions& own = context.subscriptions;
  const std::size_t count = kind == TopicKind::shard
                                ? own.count(TopicKind::shard)
                                : own.count(TopicKind::channel) + own.count(TopicKind::pattern);
  return {ReplyType::push, Array{bulk(to_lower(args[0])), std::move(name), count_reply(count)}};
}

Reply change_subscriptions(Context& context, Args args) {
  const SubscriptionChange change = parse_subscription_change(args).value();
  if (change.kind == TopicKind::shard && change.subscribes && context.caller == Caller::transaction)
    return ErrorText{"ERR SSUBSCRIBE is not allowed inside MULTI"};
  const Subscriptions before = context.subscriptions;
  const std::vector<std::string_view> names =
      change.names.empty() ? context.choose.confirmation_order(before.names(change.kind))
                           : std::vector(change.names.begin(), change.names.end());
  if (names.empty()) return confirmation(context, args, change.kind, null_string);
  Array confirmations;
  for (const std::string_view name : names) {
    context.subscriptions.set(change.kind, name, change.subscribes);
    confirmations.push_back(confirmation(context, args, change.kind, bulk(name)));
  }
  if (Broker* broker = context.environment.broker) broker->set_subscriptions(context.subscriptions);
  return names.size() == 1 ? std::move(confirmations.front())
                           : Reply(ReplyType::several, std::move(confirmations));
}

Reply publish(Context& context, Args args) {
  Broker* broker = context.environment.broker;
  const std::int64_t count = broker != nullptr ? broker->publish(message_sent_by(args)) : 0;
  return Integer{knows_all(context, args[1]) ? count : context.choose.subscriber_count(count)};
}

template <TopicKind Kind>
Reply count_subscribers(Context& context, Args args) {
  const std::vector<Subscriptions> subscribers = known_subscribers(context);
  Array rows;
  for (const std::string_view name : args.subspan(2)) {
    const std::int64_t count = std::ranges::count_if(
        subscribers, [&](const Subscriptions& each) { return each.contains(Kind, name); });
    rows.push_back(bulk(name));
    rows.emplace_back(
        Integer{knows_all(context, name) ? count : context.choose.subscriber_count(count, rows.size())});
  }
  return rows;
}

std::set<std::string> topics_in_use(const Context& context, TopicKind kind) {
  std::set<std::string> names;
  for (const Subscriptions& subscriber : known_subscribers(context)) {
    for (const std::string_view name : subscriber.names(kind)) names.emplace(name);
  }
  return names;
}

Reply count_patterns(Context& context, Args /*args*/) {
  const std::int64_t count = std::ssize(topics_in_use(context, TopicKind::pattern));
  return Integer{knows_all(context, "") ? count : context.choose.subscriber_count(count)};
}

template <TopicKind Kind>
Reply list_channels(Context& context, Args args) {
  if (args.size() > 3) return errors::wrong_count;
  std::set<std::string> names = topics_in_use(context, Kind);
  if (!knows_all(context, "")) {
    for (const std::string_view name : context.choose.listed_channels()) {
      if (!knows_all(context, name)) names.emplace(name);
    }
  }
  std::erase_if(names,
                [&](std::string_view name) { return args.size() == 3 && !matches_channel(args[2], name); });
  return context.choose.any_order(bulks({names.begin(), names.end()}));
}

}  // namespace

Definitions channel_commands() {
  return {
      {"SUBSCRIBE", change_subscriptions},
      {"UNSUBSCRIBE", change_subscriptions},
      {"PSUBSCRIBE", change_subscriptions},
      {"PUNSUBSCRIBE", change_subscriptions},
      {"SSUBSCRIBE", change_subscriptions},
      {"SUNSUBSCRIBE", change_subscriptions},
      {"PUBLISH", publish},
      {"SPUBLISH", publish},
      {"PUBSUB NUMSUB", count_subscribers<TopicKind::channel>},
      {"PUBSUB SHARDNUMSUB", count_subscribers<TopicKind::shard>},
      {"PUBSUB NUMPAT", count_patterns},
      {"PUBSUB CHANNELS", list_channels<TopicKind::channel>},
      {"PUBSUB SHARDCHANNELS", list_channels<TopicKind::shard>},
  };
}

}  // namespace redlin::model
