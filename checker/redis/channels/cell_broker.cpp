#include "checker/redis/channels/cell_broker.h"

#include <algorithm>

namespace redlin {
namespace {

// A mailbox is stored as a KeyState, whose annotation packs its count and its stage.
constexpr std::int64_t mailbox_stages = 3;

}  // namespace

void CellBroker::begin(checker::Cells& state, checker::OperationId step, std::optional<checker::Cell> only) {
  counts_are_exact_ = !only && plan_.spans[step].call <= plan_.subscribers.counts_exact_until_ns;
  if (plan_.subscribers.count == 0) return;
  state_ = &state;
  mailboxes_.clear();
  own_ = nullptr;
  command_ = nullptr;
  fits_ = true;
  for (const checker::Access& access : plan_.footprint(step).accesses) {
    if (plan_.subscribers.has(access.cell) && access.cell == only.value_or(access.cell))
      load(state, access.cell);
  }
  begin_own(folded_.steps[plan_.steps[step].folded]);
}

void CellBroker::load(checker::Cells& state, checker::Cell cell) {
  Mailbox& mailbox =
      mailboxes_.emplace_back(Mailbox{cell, &folded_.subscribers[cell - plan_.subscribers.first]});
  const checker::ValueId value = state.read(cell);
  if (value == 0) return;
  const model::KeyState& stored = key_states_[value];
  mailbox.subscriptions = model::Subscriptions(std::get<model::MemberSet>(stored.value.value()));
  mailbox.published = static_cast<std::uint32_t>(stored.annotation / mailbox_stages);
  mailbox.stage = static_cast<Mailbox::Stage>(stored.annotation % mailbox_stages);
}

void CellBroker::flush() {
  for (const Mailbox& mailbox : mailboxes_) {
    if (!mailbox.is_changed) continue;
    const std::int64_t packed =
        (mailbox.published * mailbox_stages) + static_cast<std::int64_t>(mailbox.stage);
    state_->write(mailbox.cell,
                  key_states_.intern({.value = mailbox.subscriptions.encoded(), .annotation = packed}));
  }
}

void CellBroker::begin_own(const FoldedStep& step) {
  const RecordedSubscriber* subscriber = folded_.subscriber_of(history_.operations[step.operation].client);
  const auto own = std::ranges::find(mailboxes_, subscriber, &Mailbox::subscriber);
  if (own == mailboxes_.end()) return;
  if (step.role == FoldedStep::Role::message) {
    if (own->published <= step.detail) fail(*own, nullptr);
    return;
  }
  if (step.role == FoldedStep::Role::leaving) {
    fits_ = own->is_silent() && !own->subscriptions.empty();
    *own = {own->cell, subscriber, {}, own->published, Mailbox::Stage::gone, true};
    return;
  }
  command_ = subscriber->command_at(step.operation);
  if (command_ == nullptr) return;
  own_ = &*own;
  own_stage_before_ = own->stage;
  fits_ = own->stage != Mailbox::Stage::gone;
  if (const auto before = command_->messages_before; before && own->published > *before) {
    fits_ = false;
    own->fault = {subscriber->client, history_.operations[subscriber->messages[*before].push].reply,
                  step.operation};
  }
  if (command_->is_last) own->stage = Mailbox::Stage::may_close;
  if (command_->resets && command_->changes_subscriptions) set_subscriptions({});
}

// A message that a client publishes to itself comes before the reply on Redis 7.0, and after it since.
bool CellBroker::finish(bool has_replied) {
  if (own_ == nullptr) return fits_;
  if (!has_replied) own_->stage = own_stage_before_;
  own_->is_changed |= own_->stage != own_stage_before_;
  if (has_replied && own_->published < command_->messages_before.value_or(0)) fail(*own_, nullptr);
  return fits_;
}

void CellBroker::set_subscriptions(const model::Subscriptions& subscriptions) {
  if (own_ == nullptr) return;
  own_->subscriptions = subscriptions;
  own_->is_changed = true;
}

std::int64_t CellBroker::publish(const model::ChannelMessage& published) {
  const bool is_exact = knows_all_subscribers(published.channel);
  std::int64_t count = 0;
  for (Mailbox& mailbox : mailboxes_) {
    if (mailbox.is_silent() && !is_exact && &mailbox != own_) continue;
    std::vector<model::ChannelMessage> messages = mailbox.subscriptions.messages_for(published);
    count += std::ssize(messages);
    if (!is_channel_of_server(published.channel)) deliver(mailbox, std::move(messages));
  }
  return count;
}

// The message for the channel comes first, and those for patterns in any order.
void CellBroker::deliver(Mailbox& mailbox, std::vector<model::ChannelMessage> messages) {
  const std::vector<ReceivedMessage>& received = mailbox.subscriber->messages;
  while (!messages.empty() && !mailbox.is_silent()) {
    if (mailbox.published == received.size()) return fail(mailbox, messages.data());
    const auto past =
        messages.front().kind == model::TopicKind::pattern ? messages.end() : messages.begin() + 1;
    const auto next =
        std::find(messages.begin(), past, received[mailbox.published].message.value_or(messages.front()));
    if (next == past) return fail(mailbox, messages.data());
    messages.erase(next);
    ++mailbox.published;
    mailbox.is_changed = true;
  }
}

void CellBroker::fail(Mailbox& mailbox, const model::ChannelMessage* due) {
  fits_ = false;
  if (mailbox.fault) return;
  const RecordedSubscriber& subscriber = *mailbox.subscriber;
  mailbox.fault = {subscriber.client, due != nullptr ? std::optional(model::push_of(*due)) : std::nullopt};
  if (mailbox.published < subscriber.messages.size()) {
    mailbox.fault->instead = subscriber.messages[mailbox.published].push;
  } else {
    const auto count_of = [](const SubscriberCommand& each) {
      return each.messages_before.value_or(UINT32_MAX);
    };
    const auto later = std::ranges::lower_bound(subscriber.commands, UINT32_MAX, {}, count_of);
    mailbox.fault->instead = (later == subscriber.commands.begin() ? later : later - 1)->operation;
  }
}

// How many messages it got before the one that is due. The most if that never came, or if the next is a
// repeat.
std::size_t CellBroker::distance_to_fit(const Mailbox& mailbox) {
  if (!mailbox.fault) return 0;
  const std::vector<ReceivedMessage>& received = mailbox.subscriber->messages;
  const auto next = received.begin() + mailbox.published;
  const auto due = mailbox.fault->due ? model::message_in(*mailbox.fault->due) : std::nullopt;
  const auto late =
      due ? std::ranges::find(next, received.end(), due, &ReceivedMessage::message) : received.end();
  if (late == received.end()) return SIZE_MAX;
  return next != received.begin() && next->message == (next - 1)->message ? SIZE_MAX - 1 : 1 + (late - next);
}

std::optional<MessageFault> CellBroker::fault() const {
  const auto worst = std::ranges::max_element(mailboxes_, {}, distance_to_fit);
  return worst != mailboxes_.end() ? worst->fault : std::nullopt;
}

std::vector<model::Subscriptions> CellBroker::subscribers() {
  std::vector<model::Subscriptions> all;
  for (const Mailbox& mailbox : mailboxes_) {
    if (counts_are_exact_ || !mailbox.is_silent() || &mailbox == own_) all.push_back(mailbox.subscriptions);
  }
  return all;
}

bool CellBroker::knows_all_subscribers(std::string_view name) const {
  return counts_are_exact_ && name.starts_with(history_.header.key_prefix);
}

}  // namespace redlin
