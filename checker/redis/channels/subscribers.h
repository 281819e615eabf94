// What a history shows of each connection that subscribes: its messages, where its replies stand among them,
// and when it may have been subscribed to what.
//
// A connection's messages and replies come in the order in which the server made them. So a reply proves that
// every message which was published before its command ran has come. After its last reply, it may have
// closed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "checker/redis/history_check.h"
#include "checker/redis/surveys/time_range.h"
#include "model/subscriptions.h"

namespace redlin {

struct ReceivedMessage {
  OperationIndex push = 0;
  std::optional<model::ChannelMessage> message;  // None if it was forgotten, so that any will do.
};

// A command that a connection sent while messages could reach it.
struct SubscriberCommand {
  OperationIndex operation = 0;
  std::optional<std::uint32_t> messages_before;  // Before its reply. None if that was not recorded.
  bool changes_subscriptions = false;
  bool resets = false;   // It ends every subscription.
  bool is_last = false;  // No later command of the connection was answered.
};

struct SubscriptionSpan {
  model::TopicKind kind = model::TopicKind::channel;
  std::string_view name;
  TimeRange time;  // It never ends if no reply shows the connection unsubscribe.
};

// Borrows from the history.
struct RecordedSubscriber {
  std::uint32_t client = 0;
  std::vector<ReceivedMessage> messages;
  std::vector<SubscriberCommand> commands;  // In order.
  std::vector<SubscriptionSpan> spans;
  std::int64_t last_heard_ns = TimeRange::always;  // The latest return of a reply or a message.
  bool may_stay_subscribed = false;

  // Null for any other operation.
  [[nodiscard]] const SubscriberCommand* command_at(OperationIndex operation) const;
};

// The server itself publishes to these, as it does keyspace notifications, so their messages are not judged.
bool is_channel_of_server(std::string_view channel);

// Follows one connection, from its first subscription or push on.
class SubscriberReader {
 public:
  // Nothing that returned from `gap_ns` on counts as recorded.
  SubscriberReader(const History& history, std::uint32_t client, std::int64_t gap_ns)
      : history_(&history), gap_ns_(gap_ns), subscriber_{.client = client} {}

  // False if the push is no message to be judged. Throws model::Unjudgeable.
  bool add_push(OperationIndex index);
  // `changes` are those that it may have made. False if no message can have come near its reply.
  bool add_command(OperationIndex index, std::span<const model::SubscriptionChange> changes, bool resets);
  RecordedSubscriber finish() &&;

 private:
  using Topic = std::pair<model::TopicKind, std::string_view>;
  using OpenSpans = std::map<Topic, std::size_t>;

  [[nodiscard]] bool is_recorded(const Operation& operation) const {
    return !operation.lost && operation.return_ns < gap_ns_;
  }
  void follow(const model::SubscriptionChange& change, const Operation& operation);
  void close(OpenSpans::iterator first, OpenSpans::iterator past, const Operation& operation);

  const History* history_;
  std::int64_t gap_ns_;
  RecordedSubscriber subscriber_;
  OpenSpans open_;  // Indexes into its spans.
  // What a transaction publishes to its own client may come after its reply, although it has unsubscribed.
  bool has_just_changed_ = false;
};

}  // namespace redlin
