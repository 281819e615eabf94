#include "checker/redis/channels/subscribers.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "model/choices.h"
#include "protocol/text.h"

namespace redlin {
namespace {

std::string_view string_at(const Reply& push, std::size_t index) {
  const Array* parts = push.as<Array>();
  const Bulk* part = parts != nullptr && index < parts->size() ? (*parts)[index].as<Bulk>() : nullptr;
  return part != nullptr ? std::string_view(part->bytes) : std::string_view();
}

// Other pushes are the server's own, such as those of CLIENT TRACKING.
bool is_about_subscription(const Reply& push) {
  const std::string word = to_lower(string_at(push, 0));
  if (word == "sunsubscribe") throw model::Unjudgeable{"the model does not cover a shard channel that moves"};
  if (word == "pmessage") return !is_channel_of_server(string_at(push, 2));
  if (word == "message") return !is_channel_of_server(string_at(push, 1));
  return word == "smessage" || word.ends_with("subscribe");
}

}  // namespace

bool is_channel_of_server(std::string_view channel) {
  constexpr auto prefixes = std::to_array<std::string_view>(
      {"__keyspace@", "__keyevent@", "__subkey", "__redis__:", "__sentinel__:"});
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return channel.starts_with(prefix); });
}

const SubscriberCommand* RecordedSubscriber::command_at(OperationIndex operation) const {
  const auto found = std::ranges::lower_bound(commands, operation, {}, &SubscriberCommand::operation);
  return found != commands.end() && found->operation == operation ? &*found : nullptr;
}

bool SubscriberReader::add_push(OperationIndex index) {
  const Operation& push = history_->operations[index];
  if (!is_recorded(push) || (push.reply && !is_about_subscription(*push.reply))) return false;
  constexpr model::ChannelMessage never_published{.pattern = "that a channel's message cannot have"};
  ReceivedMessage& received = subscriber_.messages.emplace_back(ReceivedMessage{index});
  if (push.reply) received.message = model::message_in(*push.reply).value_or(never_published);
  subscriber_.last_heard_ns = std::max(subscriber_.last_heard_ns, push.return_ns);
  return true;
}

bool SubscriberReader::add_command(OperationIndex index, std::span<const model::SubscriptionChange> changes,
                                   bool resets) {
  const bool changes_subscriptions = !changes.empty() || (resets && !open_.empty());
  if (!std::exchange(has_just_changed_, changes_subscriptions) && !changes_subscriptions && open_.empty())
    return false;
  const Operation& operation = history_->operations[index];
  SubscriberCommand command{
      .operation = index, .changes_subscriptions = changes_subscriptions, .resets = resets};
  if (is_recorded(operation)) command.messages_before = subscriber_.messages.size();
  subscriber_.commands.push_back(command);
  subscriber_.last_heard_ns =
      std::max(subscriber_.last_heard_ns, operation.lost ? operation.call_ns : operation.return_ns);
  for (const model::SubscriptionChange& change : changes) follow(change, operation);
  if (resets) close(open_.begin(), open_.end(), operation);
  return true;
}

void SubscriberReader::follow(const model::SubscriptionChange& change, const Operation& operation) {
  for (const std::string_view name : change.names) {
    const Topic topic{change.kind, name};
    if (!change.subscribes) {
      close(open_.lower_bound(topic), open_.upper_bound(topic), operation);
    } else if (open_.try_emplace(topic, subscriber_.spans.size()).second) {
      subscriber_.spans.push_back({change.kind, name, {.from_ns = operation.call_ns}});
    }
  }
  if (!change.names.empty()) return;
  const auto first = open_.lower_bound({change.kind, {}});
  close(first,
        std::find_if(first, open_.end(), [&](const auto& each) { return each.first.first != change.kind; }),
        operation);
}

void SubscriberReader::close(OpenSpans::iterator first, OpenSpans::iterator past,
                             const Operation& operation) {
  // With no reply it may have been refused, or its transaction may have aborted.
  if (!operation.reply || !is_recorded(operation)) return;
  for (const auto& [topic, span] : std::ranges::subrange(first, past))
    subscriber_.spans[span].time.to_ns = operation.return_ns;
  open_.erase(first, past);
}

RecordedSubscriber SubscriberReader::finish() && {
  for (SubscriberCommand& command : std::views::reverse(subscriber_.commands)) {
    command.is_last = true;
    if (command.messages_before) break;
  }
  subscriber_.may_stay_subscribed = !open_.empty();
  return std::move(subscriber_);
}

}  // namespace redlin
