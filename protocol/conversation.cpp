#include "protocol/conversation.h"

#include <algorithm>
#include <utility>

#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin {
namespace {

struct SubscriptionWords {
  std::string_view subscribe;
  std::string_view unsubscribe;
  std::string_view message;
};
// In the order of Conversation::subscriptions_.
constexpr std::array<SubscriptionWords, 3> subscription_words{{{"SUBSCRIBE", "UNSUBSCRIBE", "MESSAGE"},
                                                               {"PSUBSCRIBE", "PUNSUBSCRIBE", "PMESSAGE"},
                                                               {"SSUBSCRIBE", "SUNSUBSCRIBE", "SMESSAGE"}}};

// A value with the shape of a confirmation or a message.
struct SubscriptionValue {
  std::size_t kind = 0;
  std::string_view word;
  const Bulk* name = nullptr;  // Null when there was nothing to unsubscribe from.

  [[nodiscard]] bool is_message() const { return word == subscription_words[kind].message; }
  [[nodiscard]] bool subscribes() const { return word == subscription_words[kind].subscribe; }
};

std::optional<SubscriptionValue> as_subscription_value(const Reply& value) {
  const Array* items = value.as<Array>();
  const Bulk* first = items != nullptr && items->size() >= 3 ? items->front().as<Bulk>() : nullptr;
  if (first == nullptr) return std::nullopt;
  for (std::size_t kind = 0; kind < subscription_words.size(); ++kind) {
    const SubscriptionWords& words = subscription_words[kind];
    for (const std::string_view word : {words.subscribe, words.unsubscribe, words.message}) {
      if (is_word(first->bytes, word)) return SubscriptionValue{kind, word, (*items)[1].as<Bulk>()};
    }
  }
  return std::nullopt;
}

bool changes_subscriptions(const Command& command) {
  return std::ranges::any_of(subscription_words, [&](const SubscriptionWords& words) {
    return is_word(command[0], words.subscribe) || is_word(command[0], words.unsubscribe);
  });
}

bool sets_reply_mode(const Command& command, std::string_view mode) {
  return command.size() == 3 && is_word(command[0], "CLIENT") && is_word(command[1], "REPLY") &&
         is_word(command[2], mode);
}

bool silences_replies(const Command& command) {
  return sets_reply_mode(command, "OFF") || sets_reply_mode(command, "SKIP");
}

bool is_reset(const Command& command) { return command.size() == 1 && is_word(command[0], "RESET"); }

}  // namespace

bool Conversation::is_subscribed() const {
  return std::ranges::any_of(subscriptions_, [](const auto& names) { return !names.empty(); });
}

void Conversation::received(Reply value, std::vector<Answer>& answers) {
  while (!confirms_awaited(value)) {
    if (is_push(value)) {
      follow_subscription(value);
      if (exec_replies_ || !confirmations_.empty()) return held_pushes_.push_back(std::move(value));
      return answers.push_back({std::move(value), true});
    }
    if (!confirmations_.empty()) {
      end_confirmations(answers);
    } else if (unanswered_.empty()) {
      throw ProtocolError("a reply that nobody asked for: " + show_reply(value));
    } else if (is_silenced(awaited(), value)) {
      answer(std::nullopt, answers);
    } else {
      if (!begin_exec(value, answers)) answer(std::move(value), answers);
      return;
    }
  }
  take_confirmation(std::move(value), answers);
}

const Command& Conversation::awaited() const {
  return exec_replies_ ? queued_[exec_replies_->size()] : unanswered_.front();
}

bool Conversation::confirms_awaited(const Reply& value) const {
  const auto found = unanswered_.empty() ? std::nullopt : as_subscription_value(value);
  if (!found || found->is_message() || !is_word(awaited()[0], found->word)) return false;
  // A faulty server may confirm what it should have queued. But a cluster sends SUNSUBSCRIBE unasked, and
  // with replies off it is EXEC that confirms.
  const bool is_queued = transaction_.in_multi() && !exec_replies_;
  return !is_queued || (found->word != "SUNSUBSCRIBE" && !is_silenced(awaited(), value));
}

bool Conversation::is_push(const Reply& value) const {
  if (const Status* line = value.as<Status>())
    return is_monitor_ && !line->text.empty() && line->text[0] >= '0' && line->text[0] <= '9';
  const auto found = as_subscription_value(value);
  // Confirmations are not silenced, so this one may be for a command behind silent ones.
  if (found && !found->is_message() && !unanswered_.empty() && is_silenced(awaited(), value)) return false;
  if (value.type == ReplyType::push) return true;
  if (!found || protocol_ != Protocol::resp2) return false;
  const auto is_message_of = [&](const Subscriptions& names) {
    return found->is_message() && found->name != nullptr && names[found->kind].contains(found->name->bytes);
  };
  // Only inside EXEC can a subscriber that speaks RESP2 read a list, which might look like a message.
  if (exec_replies_) return is_message_of(subscriptions_);
  return is_subscribed() || is_message_of(left_in_exec_);
}

bool Conversation::is_silenced(const Command& command, const Reply& next_value) const {
  if (exec_replies_) return false;
  const bool is_queued = transaction_.in_multi();
  if (replies_off_ || skips_reply_)
    return !(sets_reply_mode(command, "ON") && !is_queued) && !(is_reset(command) && !skips_reply_);
  if (is_queued || !silences_replies(command)) return false;
  const Error* error = next_value.as<Error>();
  if (error == nullptr) return true;
  // After SKIP, an error may also be the reply to the command after the next.
  return sets_reply_mode(command, "SKIP") && error->code() != "NOAUTH" &&
         to_lower(error->text).find("client") == std::string::npos;
}

// The header of EXEC's array counts the queued commands. With further confirmations or messages among its
// items, the last replies fall outside it. So its items are received one by one, as if it had no header.
bool Conversation::begin_exec(Reply& value, std::vector<Answer>& answers) {
  Array* items = std::get_if<Array>(&value);
  if (items == nullptr || exec_replies_ || queued_.empty() || !is_word(awaited()[0], "EXEC")) return false;
  if (std::ranges::any_of(queued_, silences_replies))
    throw ProtocolError("CLIENT REPLY inside a transaction, which breaks the array of its replies");
  if (items->size() != queued_.size() || value.type != ReplyType::plain) {
    if (std::ranges::any_of(queued_, changes_subscriptions)) {
      for (const Reply& item : *items) follow_subscription(item);
    }
    return false;
  }
  exec_replies_.emplace().reserve(items->size());
  for (Reply& item : *items) received(std::move(item), answers);
  return true;
}

void Conversation::take_confirmation(Reply value, std::vector<Answer>& answers) {
  const std::size_t kind = as_subscription_value(value)->kind;
  follow_subscription(value);
  confirmations_.push_back(std::move(value));
  const std::size_t names = awaited().size() - 1;
  if (names == 0 ? subscriptions_[kind].empty() : confirmations_.size() == names) end_confirmations(answers);
}

void Conversation::end_confirmations(std::vector<Answer>& answers) {
  Array all = std::exchange(confirmations_, {});
  answer(all.size() == 1 ? std::move(all.front()) : Reply(ReplyType::several, std::move(all)), answers);
}

void Conversation::answer(std::optional<Reply> reply, std::vector<Answer>& answers) {
  const bool ends_exec = exec_replies_.has_value();
  if (exec_replies_) {
    follow_command(awaited(), &*reply);
    exec_replies_->push_back(std::move(*reply));
    if (exec_replies_->size() < queued_.size()) return;
    reply.emplace(std::move(*exec_replies_));
    exec_replies_.reset();
  }
  const Command& command = unanswered_.front();
  const Reply* given = reply ? &*reply : nullptr;
  const TransactionRole role = transaction_.next(command, given);
  skips_reply_ = false;
  if (!ends_exec) {
    for (auto& names : left_in_exec_) names.clear();
  }
  if (role == TransactionRole::queued) {
    queued_.push_back(command);
  } else {
    follow_command(command, given);
  }
  if (role == TransactionRole::ending) queued_.clear();
  unanswered_.pop_front();
  answers.push_back({std::move(reply)});
  for (Reply& push : held_pushes_) answers.push_back({std::move(push), true});
  held_pushes_.clear();
}

void Conversation::follow_subscription(const Reply& value) {
  const auto found = as_subscription_value(value);
  if (!found || found->is_message() || found->name == nullptr) return;
  if (found->subscribes()) {
    subscriptions_[found->kind].insert(found->name->bytes);
  } else {
    subscriptions_[found->kind].erase(found->name->bytes);
    if (exec_replies_) left_in_exec_[found->kind].insert(found->name->bytes);
  }
}

void Conversation::follow_command(const Command& command, const Reply* reply) {
  if (reply != nullptr && reply->is<Error>()) return;
  if (is_word(command[0], "HELLO") && command.size() > 1) {
    if (command[1] == "2") protocol_ = Protocol::resp2;
    if (command[1] == "3") protocol_ = Protocol::resp3;
  } else if (is_reset(command)) {
    protocol_ = Protocol::resp2;
    subscriptions_ = {};
    is_monitor_ = replies_off_ = false;
  } else if (is_word(command[0], "MONITOR")) {
    is_monitor_ = true;
  } else if (sets_reply_mode(command, "ON")) {
    replies_off_ = false;
  } else if (reply == nullptr && sets_reply_mode(command, "OFF")) {
    replies_off_ = true;
  } else if (reply == nullptr && sets_reply_mode(command, "SKIP")) {
    skips_reply_ = !replies_off_;
  }
}

}  // namespace redlin
