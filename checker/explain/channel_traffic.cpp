#include "checker/explain/channel_traffic.h"

#include <map>

#include "protocol/text.h"

namespace redlin::explaining {
namespace {

bool may_publish(const Command& command, const model::ChannelMessage& message) {
  const Args args = command.args();
  const CommandSpec* spec = find_command(args);
  if (spec == nullptr || !spec->accepts_count(args.size())) return false;
  if (spec->has(CommandSpec::publishes)) {
    const model::ChannelMessage sent = model::message_sent_by(args);
    return sent.channel == message.channel && sent.payload == message.payload &&
           (sent.kind == model::TopicKind::shard) == (message.kind == model::TopicKind::shard);
  }
  if (!spec->has(CommandSpec::runs_script)) return false;
  const auto mentions = [&](std::string_view word) {
    return std::ranges::count(args.subspan(3), word) > 0 || args[1].find(word) != std::string_view::npos;
  };
  if (!mentions(message.payload)) return false;
  const bool has_text = spec->name == "EVAL" || spec->name == "EVAL_RO";
  return mentions(message.channel) || (has_text && to_upper(args[1]).find("PUBLISH") != std::string::npos);
}

bool decides_delivery(const model::SubscriptionChange& change, const model::ChannelMessage& message) {
  const auto covers = [&](std::string_view name) {
    return change.kind == model::TopicKind::pattern ? model::matches_channel(name, message.channel)
                                                    : name == message.channel;
  };
  return (change.kind == model::TopicKind::shard) == (message.kind == model::TopicKind::shard) &&
         (change.names.empty() || std::ranges::any_of(change.names, covers));
}

// The pushes that one subscriber got just before and just after a message, the nearest first.
struct NearbyPushes {
  std::vector<OperationIndex> before;
  std::optional<OperationIndex> own;
  std::vector<OperationIndex> after;
};

bool carries(const Operation& push, const model::ChannelMessage& message) {
  const auto carried = model::message_in(push.reply.value());
  return carried && carried->channel == message.channel && carried->payload == message.payload;
}

// For the first few subscribers that got it. Each push costs find_inversion() a pass over the history.
std::vector<NearbyPushes> pushes_around(const ParsedHistory& parsed, const model::ChannelMessage& message) {
  constexpr std::size_t subscribers_max = 8;
  constexpr std::size_t pushes_max = 8;
  std::map<std::uint32_t, NearbyPushes> by_client;
  for (OperationIndex index = 0; index < parsed.size(); ++index) {
    const Operation& push = parsed[index];
    if (!push.is_push || !push.reply || !model::message_in(*push.reply)) continue;
    NearbyPushes& nearby = by_client[push.client];
    if (carries(push, message)) {
      nearby.own = nearby.own.value_or(index);
    } else if (!nearby.own) {
      nearby.before.insert(nearby.before.begin(), index);
      nearby.before.resize(std::min(nearby.before.size(), pushes_max));
    } else if (nearby.after.size() < pushes_max) {
      nearby.after.push_back(index);
    }
  }
  std::vector<NearbyPushes> found;
  for (auto& [client, nearby] : by_client) {
    if (nearby.own && found.size() < subscribers_max) found.push_back(std::move(nearby));
  }
  return found;
}

}  // namespace

std::optional<Inversion> ChannelTraffic::find_inversion(const model::ChannelMessage& message,
                                                        const SentCommand& publisher) const {
  const std::vector<NearbyPushes> subscribers = pushes_around(parsed_, message);
  for (const NearbyPushes& subscriber : subscribers) {
    for (const OperationIndex early : subscriber.before) {
      const model::ChannelMessage other = model::message_in(parsed_[early].reply.value()).value();
      const std::vector<SentCommand> publishers = publishers_of(other);
      if (publishers.size() != 1) continue;
      if (publisher.request.precedes(publishers.front().request)) return Inversion{early, *subscriber.own};
      for (const NearbyPushes& witness : subscribers) {
        const auto later = std::ranges::find_if(
            witness.after, [&](OperationIndex push) { return carries(parsed_[push], other); });
        if (&witness != &subscriber && later != witness.after.end())
          return Inversion{early, *subscriber.own, {*witness.own, *later}};
      }
    }
  }
  return std::nullopt;
}

std::optional<SentCommand> ChannelTraffic::sent_at(OperationIndex index) const {
  const TransactionRole role = parsed_.role(index);
  if (role != TransactionRole::queued && role != TransactionRole::command) return std::nullopt;
  return SentCommand{index, parsed_.request(parsed_.end_of_transaction(index))};
}

std::vector<SentCommand> ChannelTraffic::publishers_of(const model::ChannelMessage& message) const {
  std::vector<SentCommand> publishers;
  for (OperationIndex index = 0; index < parsed_.size(); ++index) {
    if (!may_publish(parsed_[index].command, message)) continue;
    if (auto sent = sent_at(index)) publishers.push_back(*std::move(sent));
  }
  return publishers;
}

std::vector<OperationIndex> ChannelTraffic::receipts_of(std::uint32_t client,
                                                        const model::ChannelMessage& message) const {
  std::vector<OperationIndex> receipts;
  for (OperationIndex index = 0; index < parsed_.size(); ++index) {
    const Operation& push = parsed_[index];
    if (push.is_push && push.client == client && push.reply && model::message_in(*push.reply) == message)
      receipts.push_back(index);
  }
  return receipts;
}

std::vector<SentCommand> ChannelTraffic::subscription_changes(
    std::optional<std::uint32_t> client, const std::optional<model::ChannelMessage>& message,
    std::int64_t time_ns) const {
  std::vector<SentCommand> changes;
  for (OperationIndex index = 0; index < parsed_.size(); ++index) {
    const Operation& operation = parsed_[index];
    if (operation.call_ns > time_ns || operation.client != client.value_or(operation.client)) continue;
    const auto change = model::parse_subscription_change(operation.command.args());
    if (!change || (message && !decides_delivery(*change, *message))) continue;
    if (auto sent = sent_at(index)) changes.push_back(*std::move(sent));
  }
  return changes;
}

}  // namespace redlin::explaining
