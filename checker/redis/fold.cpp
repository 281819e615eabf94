#include "checker/redis/fold.h"

#include "checker/redis/prefetch.h"
#include "model/choices.h"
#include "model/connection.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin {
namespace {

class Folder {
 public:
  Folder(const History& history, const Dialect& dialect, const Settings& settings)
      : history_(history), dialect_(dialect), settings_(settings) {
    folded_.steps.reserve(history.operations.size());
    for (const Event& event : history.events) {
      if (event.kind == Event::Kind::gap) gap_ns_ = std::min(gap_ns_, event.time_ns);
    }
  }

  Folded run() && {
    for (OperationIndex index = 0; index < history_.operations.size(); ++index) {
      prefetch_after(history_, index);
      const auto& operation = history_.operations[index];
      folded_.end_ns = std::max(folded_.end_ns, operation.lost ? operation.call_ns : operation.return_ns);
      const auto number = operation.client;
      while (clients_.size() <= number) {
        clients_.push_back({model::Connection(static_cast<std::uint32_t>(clients_.size())), {}, {}});
      }
      auto& client = clients_[number];
      if (operation.is_push && client.abandoned) continue;
      // Its next command may have run although this one was refused.
      if (client.unanswered != nullptr) std::exchange(client.unanswered, nullptr)->may_be_discarded = true;
      if (client.abandoned) {
        // Whatever it sends from then on may write any key.
        folded_.steps.push_back({index, *client.abandoned, FoldedStep::Role::unjudgeable});
        continue;
      }
      try {
        operation.is_push ? receive_push(client, index) : receive(client, index);
      } catch (model::Unjudgeable& unjudgeable) {
        add(index, FoldedStep::Role::unjudgeable, folded_.reasons, std::move(unjudgeable.reason));
        client.abandoned = folded_.steps.back().detail;
      }
    }
    for (auto& client : clients_) drop_watch(client);
    std::erase_if(folded_.steps, [](const FoldedStep& step) { return step.operation == dropped; });
    add_subscribers();
    return std::move(folded_);
  }

 private:
  struct Client {
    model::Connection connection;
    std::vector<std::size_t> watch_steps;
    std::optional<std::uint32_t> abandoned;  // The reason, once the model cannot follow it.
    model::Action* unanswered = nullptr;     // Its latest command or transaction, if that got no reply.
    std::optional<SubscriberReader> subscriber;
    bool may_not_have_subscribed = false;   // A command that subscribes got no reply.
    bool changed_protocol_in_exec = false;  // With its latest command.
  };
  static constexpr OperationIndex dropped = ~OperationIndex{0};

  void receive(Client& client, OperationIndex index) {
    const auto& operation = history_.operations[index];
    const auto* observed = observed_reply(operation);
    require_covered_if_unanswered(operation);
    auto [reply, action] = client.connection.receive(operation.command, dialect_, observed, settings_);
    if (client.may_not_have_subscribed && reply && reply->is<Error>())
      throw model::Unjudgeable{"it follows a subscription that may have been refused"};
    if (action && !reply && history_.header.version == 1) refuse_resp3(*action, observed);
    const bool resets = reply == Reply(Status{"RESET"});
    const bool is_among_messages = follow_subscriptions(client, index, reply ? nullptr : &*action, resets);
    if (is_among_messages && (reply || action->kind == model::Action::Kind::watch))
      folded_.steps.push_back({.operation = index, .role = FoldedStep::Role::turn});
    if (reply) {
      if (action) drop_watch(client);
      return check(index, std::move(*reply));
    }
    using Kind = model::Action::Kind;
    if (action->kind == Kind::command && action->database == 0 && !action->client_name &&
        action->subscriptions.empty() && !operation.lost) {
      folded_.steps.push_back({.operation = index, .protocol = action->protocol});
      return;
    }
    if (action->kind == Kind::watch) {
      // Checked here, since its step is dropped if no EXEC follows.
      check(index, Status{"OK"});
      client.watch_steps.push_back(folded_.steps.size());
    } else if (action->kind == Kind::transaction) {
      client.connection.on_exec_reply(*action, observed);
      if (observed != nullptr && observed->is<Null>()) {
        for (const auto step : client.watch_steps) folded_.steps[step].role = FoldedStep::Role::aborted_watch;
      }
      client.watch_steps.clear();
    }
    add(index, FoldedStep::Role::action, folded_.actions, std::move(*action));
    if (operation.lost && folded_.actions.back().kind != Kind::watch)
      client.unanswered = &folded_.actions.back();
  }

  static void refuse_resp3(const model::Action& action, const Reply* observed) {
    for_each_sent_command(action, observed, [](const Command& command, const Reply* reply) {
      if (protocol_chosen_by(command.args()) == Protocol::resp3 && (reply == nullptr || !reply->is<Error>()))
        throw model::Unjudgeable{"a file of version 1 has no types for the replies of RESP3"};
    });
  }

  SubscriberReader& subscriber_of(Client& client, const Operation& operation) {
    return client.subscriber ? *client.subscriber
                             : client.subscriber.emplace(history_, operation.client, gap_ns_);
  }

  // True if messages may have come just before or after its reply.
  bool follow_subscriptions(Client& client, OperationIndex index, const model::Action* action, bool resets) {
    const auto& operation = history_.operations[index];
    std::vector<model::SubscriptionChange> changes;
    client.changed_protocol_in_exec = false;
    const auto add = [&](const Command& command, const Reply* reply) {
      const auto change = model::parse_subscription_change(command.args());
      if (change && (reply == nullptr || !reply->is<Error>())) changes.push_back(*change);
      client.changed_protocol_in_exec |= !action->queue.empty() && is_word(command[0], "HELLO");
    };
    if (action != nullptr) for_each_sent_command(*action, observed_reply(operation), add);
    client.may_not_have_subscribed |= operation.lost && !changes.empty();
    if (!changes.empty() && history_.header.version == 1)
      throw model::Unjudgeable{"a file of version 1 has no messages of subscriptions"};
    return (client.subscriber || !changes.empty()) &&
           subscriber_of(client, operation).add_command(index, changes, resets);
  }

  void receive_push(Client& client, OperationIndex index) {
    const auto& push = history_.operations[index];
    if (!subscriber_of(client, push).add_push(index) || !push.reply || client.changed_protocol_in_exec)
      return;
    if (const auto message = model::message_in(*push.reply))
      check(index, in_protocol(model::push_of(*message), client.connection.protocol()));
  }

  void add_subscribers() {
    const auto first = std::ssize(folded_.steps);
    for (auto& client : clients_) {
      if (!client.subscriber) continue;
      const RecordedSubscriber& subscriber =
          folded_.subscribers.emplace_back(std::move(*client.subscriber).finish());
      for (std::uint32_t before = 0; const ReceivedMessage& message : subscriber.messages)
        folded_.steps.push_back({message.push, before++, FoldedStep::Role::message});
    }
    std::stable_sort(folded_.steps.begin() + first, folded_.steps.end(),
                     [&](const auto& left, const auto& right) {
                       return history_.operations[left.operation].return_ns <
                              history_.operations[right.operation].return_ns;
                     });
    // Where others may subscribe too, no count can show whether a connection has left.
    if (!history_.header.no_other_subscribers) return;
    for (std::uint32_t before = 0; const RecordedSubscriber& subscriber : folded_.subscribers) {
      if (!subscriber.may_stay_subscribed) continue;
      const auto last = std::ranges::find(subscriber.commands, true, &SubscriberCommand::is_last);
      folded_.steps.push_back({last->operation, before++, FoldedStep::Role::leaving});
    }
  }

  void check(OperationIndex index, Reply right) {
    const auto& observed = history_.operations[index].reply;
    if (observed && !equivalent(right, *observed)) {
      add(index, FoldedStep::Role::wrong, folded_.right_replies, std::move(right));
    }
  }

  void drop_watch(Client& client) {
    for (const auto step : client.watch_steps) folded_.steps[step].operation = dropped;
    client.watch_steps.clear();
  }

  template <class Details, class Detail>
  void add(OperationIndex index, FoldedStep::Role role, Details& details, Detail detail) {
    folded_.steps.push_back({index, static_cast<std::uint32_t>(details.size()), role});
    details.push_back(std::move(detail));
  }

  const History& history_;
  const Dialect& dialect_;
  const Settings& settings_;
  std::int64_t gap_ns_ = never_ns;  // The first.
  std::vector<Client> clients_;
  Folded folded_;
};

}  // namespace

void require_covered_if_unanswered(const Operation& operation) {
  if (!operation.reply && find_command(operation.command.args()) == nullptr &&
      may_be_extension(operation.command[0]))
    throw model::Unjudgeable{"the model does not cover " + show_word(operation.command[0])};
}

Folded fold(const History& history, const Dialect& dialect, const Settings& settings) {
  return Folder(history, dialect, settings).run();
}

}  // namespace redlin
