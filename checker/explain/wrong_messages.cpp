#include "checker/explain/wrong_messages.h"

#include <ranges>

#include <fmt/core.h>

#include "checker/explain/channel_traffic.h"
#include "checker/explain/formatter.h"
#include "checker/explain/recheck.h"
#include "checker/explain/reply_forms.h"
#include "model/memory_store.h"
#include "model/step.h"

namespace redlin::explaining {
namespace {

using MaybeExplanation = std::optional<Explanation>;

constexpr std::size_t subscription_changes_shown_max = 4;

bool had_not_run(const SentCommand& sent, std::int64_t time_ns) {
  return sent.request.multi && (!sent.request.ran() || sent.request.call_ns > time_ns);
}

class MessageExplainer {
 public:
  MessageExplainer(const History& history, const RedisViolation& failed, const CheckOptions& options)
      : parsed_(history), failed_(failed), options_(options), culprit_(parsed_.request(failed.culprit)) {}

  MaybeExplanation run() {
    const Operation& culprit = parsed_[failed_.culprit];
    if (culprit.is_push && culprit.reply && !failed_.allowed.empty()) return wrong_type_of_push();
    const std::size_t call = first_wrong_call();
    const CommandCall* wrong =
        call < culprit_.calls.size() && !culprit.is_push ? &culprit_.calls[call] : nullptr;
    const bool is_of_channels =
        wrong != nullptr && wrong->spec != nullptr && wrong->spec->family == Family::pubsub;
    if (!is_of_channels && !culprit.is_push && fails_without_messages(wrong)) return in_wrong_mode();
    if (failed_.message_fault) return of_fault(*failed_.message_fault);
    if (culprit.is_push) return of_fault({culprit.client, std::nullopt, failed_.culprit});
    return wrong != nullptr ? of_reply(call) : std::nullopt;
  }

 private:
  [[nodiscard]] const Reply* right_reply(std::size_t call) const {
    if (failed_.allowed.empty()) return nullptr;
    if (!culprit_.multi) return failed_.allowed.data();
    const Array* items = failed_.allowed.front().as<Array>();
    return items != nullptr && call < items->size() ? &(*items)[call] : nullptr;
  }

  // The model lists the topics that a bare UNSUBSCRIBE ends in one order, of many that are right.
  [[nodiscard]] std::size_t first_wrong_call() const {
    std::size_t doubtful = culprit_.calls.size();
    for (std::size_t call = 0; call < culprit_.calls.size(); ++call) {
      const CommandCall& sent = culprit_.calls[call];
      const Reply* right = right_reply(call);
      if (sent.reply == nullptr || right == nullptr || equivalent(*sent.reply, *right)) continue;
      const bool has_free_order = sent.has(CommandSpec::unordered) || right->type == ReplyType::several;
      if (!has_free_order && !sent.has(CommandSpec::random) && !sent.has(CommandSpec::unspecified))
        return call;
      doubtful = std::min(doubtful, call);
    }
    return doubtful;
  }

  [[nodiscard]] bool fails_without_messages(const CommandCall* wrong) const {
    if (!parsed_.is_short()) return !failed_.message_fault || (wrong != nullptr && !wrong->is_script());
    const RedisVerdict verdict = check_within(recheck_steps_max, parsed_.history(), options_);
    const auto* still = std::get_if<RedisViolation>(&verdict);
    return still != nullptr && still->culprit == failed_.culprit;
  }

  MaybeExplanation of_fault(const MessageFault& fault) {
    client_ = fault.client;
    shown_ = fault.instead;
    const Operation& instead = parsed_[shown_];
    const auto due = fault.due ? model::message_in(*fault.due) : std::nullopt;
    const auto got = instead.is_push && instead.reply ? model::message_in(*instead.reply) : std::nullopt;
    if (instead.is_push && fault.due) allowed_ = {in_protocol(*fault.due, parsed_.protocol(shown_))};
    if (auto explanation = got ? of_surplus(*got, due.has_value()) : std::nullopt) return explanation;
    if (due) return of_missing(*due);
    if (got) return of_unasked(*got);
    return conclude("unexpected-message", {}, got_text() + ", which no command explains.");
  }

  // The subscriber got a message more often than it was published.
  MaybeExplanation of_surplus(const model::ChannelMessage& got, bool is_another_due) {
    std::vector<OperationIndex> receipts = traffic_.receipts_of(client_, got);
    std::erase_if(receipts, [&](OperationIndex push) { return push > shown_; });
    const std::int64_t time_ns = parsed_[shown_].return_ns;
    const auto changes = traffic_.subscription_changes(client_, got, time_ns);
    const std::int64_t since_ns = changes.empty() ? time_ns : parsed_[changes.front().command].call_ns;
    std::vector<SentCommand> ran;
    std::optional<SentCommand> held;
    for (SentCommand& sent : traffic_.publishers_of(got)) {
      if (parsed_[sent.command].call_ns > time_ns || sent.request.return_ns < since_ns) continue;
      had_not_run(sent, time_ns) ? held.emplace(std::move(sent)) : ran.emplace_back(std::move(sent));
    }
    if (receipts.size() <= ran.size() || changes.empty()) return std::nullopt;
    add_evidence(changes.back());
    if (held) {
      add_evidence(*held);
      return conclude(
          "message-escapes-transaction", {held->command},
          fmt::format("{}, though {} {}.", got_text(), formatter_.operation(held->command), fate_of(*held)));
    }
    if (receipts.size() > 1) {
      evidence_.push_back(receipts[receipts.size() - 2]);
      if (!ran.empty()) add_evidence(ran.back());
      return conclude("message-duplicated",
                      ran.empty() ? std::vector<OperationIndex>() : std::vector{ran.back().command},
                      fmt::format("{}, as on line {}, which is once more than it was published.", got_text(),
                                  formatter_.line(receipts[receipts.size() - 2])));
    }
    // A script may have made up the payload.
    const auto runs_script = [](const Operation& each) { return identity_name(each.command) == "EVAL"; };
    if (is_another_due && std::ranges::any_of(parsed_.history().operations, runs_script)) return std::nullopt;
    return conclude("unexpected-message", {}, got_text() + ", which nobody in the history had published.");
  }

  // The subscriber got something else where this message was due.
  Explanation of_missing(const model::ChannelMessage& due) {
    const std::vector<SentCommand> publishers = traffic_.publishers_of(due);
    const SentCommand publisher = publisher_of_due(publishers);
    add_evidence(publisher);
    const std::string sent = fmt::format("{} from {}", text_of(due), formatter_.operation(publisher.command));
    const auto receipts = traffic_.receipts_of(client_, due);
    const auto late = std::ranges::upper_bound(receipts, shown_);
    if (late != receipts.end() && publishers.size() == 1) {
      if (const auto inversion = traffic_.find_inversion(due, publisher))
        return of_inversion(*inversion, publisher, sent);
    }
    const auto changes = traffic_.subscription_changes(client_, due, parsed_[shown_].return_ns);
    if (auto explanation = of_escaped_subscription(
            changes, fmt::format("{} missed {}", formatter_.client(client_), text_of(due))))
      return *std::move(explanation);
    const auto subscribed = std::find_if(changes.rbegin(), changes.rend(), [&](const SentCommand& change) {
      return change.request.call_ns <= publisher.request.return_ns &&
             model::parse_subscription_change(parsed_[change.command].command.args())->subscribes;
    });
    if (subscribed != changes.rend()) add_evidence(*subscribed);

    // A later copy shows the message out of order, unless another command may have published that one.
    const auto may_have_sent_late = [&](const SentCommand& other) {
      return other.command != publisher.command && other.request.ran() &&
             !other.request.precedes(publisher.request) && other.request.call_ns <= parsed_[*late].return_ns;
    };
    if (late != receipts.end() &&
        (shown_ == failed_.culprit || std::ranges::none_of(publishers, may_have_sent_late))) {
      evidence_.push_back(*late);
      add_publisher_of_shown();
      return conclude("message-out-of-order", {publisher.command},
                      fmt::format("{}, but {} was due first, and came only on line {}.", got_text(), sent,
                                  formatter_.line(*late)));
    }
    add_publisher_of_shown();
    return conclude("message-lost", {publisher.command},
                    fmt::format("{}, but {} was due first, and had not come.", got_text(), sent));
  }

  // It may be another subscriber's than the one at which the checker stopped.
  Explanation of_inversion(const Inversion& inversion, const SentCommand& publisher,
                           const std::string& sent) {
    shown_ = inversion.early;
    allowed_ = {parsed_[inversion.late].reply.value()};
    evidence_.push_back(inversion.late);
    evidence_.insert(evidence_.end(), inversion.opposite.begin(), inversion.opposite.end());
    add_publisher_of_shown();
    const std::string proof =
        inversion.opposite.empty()
            ? "which was published first"
            : fmt::format("but {} got them in the other order",
                          formatter_.client(parsed_[inversion.opposite.front()].client));
    return conclude("message-out-of-order", {publisher.command},
                    fmt::format("{} and then, on line {}, {}, {}.", got_text(),
                                formatter_.line(inversion.late), sent, proof));
  }

  // It is the culprit's, unless the culprit is the subscriber's own command, whose reply overtook it.
  [[nodiscard]] SentCommand publisher_of_due(const std::vector<SentCommand>& publishers) const {
    const SentCommand* latest = nullptr;
    for (const SentCommand& sent : publishers) {
      if (sent.request.index == culprit_.index) return sent;
      if (sent.request.ran() && sent.request.call_ns <= culprit_.return_ns) latest = &sent;
    }
    if (shown_ == failed_.culprit && latest != nullptr) return *latest;
    const auto script = std::ranges::find_if(culprit_.calls, &CommandCall::is_script);
    return {script != culprit_.calls.end() ? script->origin : culprit_.index, culprit_};
  }

  void add_publisher_of_shown() {
    const Operation& shown = parsed_[shown_];
    const auto got = shown.is_push && shown.reply ? model::message_in(*shown.reply) : std::nullopt;
    if (!got) return;
    std::vector<SentCommand> publishers = traffic_.publishers_of(*got);
    std::erase_if(publishers,
                  [&](const SentCommand& sent) { return sent.request.call_ns > shown.return_ns; });
    if (!publishers.empty()) add_evidence(publishers.back());
  }

  // The message was published, but not to this subscriber then.
  Explanation of_unasked(const model::ChannelMessage& got) {
    const auto changes = traffic_.subscription_changes(client_, got, parsed_[shown_].return_ns);
    add_publisher_of_shown();
    if (auto explanation = of_escaped_subscription(changes, got_text())) return *std::move(explanation);
    if (!changes.empty()) add_evidence(changes.back());
    return conclude(
        "unexpected-message", {},
        got_text() + (changes.empty() ? ", though it had not subscribed to that."
                                      : ", but no order has that published while it was subscribed."));
  }

  MaybeExplanation of_escaped_subscription(const std::vector<SentCommand>& changes,
                                           const std::string& symptom) {
    const auto held = std::find_if(changes.rbegin(), changes.rend(), [&](const SentCommand& sent) {
      return had_not_run(sent, culprit_.return_ns);
    });
    if (held == changes.rend()) return std::nullopt;
    add_evidence(*held);
    return conclude("subscription-escapes-transaction", {held->command},
                    fmt::format("{}, as if {} had taken effect, though it {}.", symptom,
                                formatter_.operation(held->command), fate_of(*held)));
  }

  // RESP2 lets a subscriber send only a few commands.
  MaybeExplanation in_wrong_mode() {
    const auto& reply = parsed_[shown_].reply;
    const bool is_pong = reply && is_word(parsed_[shown_].command[0], "PING") && reply->is<Array>();
    if (!reply || (!is_pong && !is_refused_to_subscriber(*reply))) return std::nullopt;
    allowed_ = failed_.allowed;
    return of_escaped_subscription(traffic_.subscription_changes(culprit_.client, {}, culprit_.call_ns),
                                   got_text());
  }

  // A count, a list of channels or a confirmation is wrong.
  MaybeExplanation of_reply(std::size_t call) {
    const CommandCall& wrong = culprit_.calls[call];
    const Reply& right = *right_reply(call);
    if (wrong.failed() || right.is<Error>() || wrong.reply->index() != right.index() ||
        differ_only_in_types(*wrong.reply, right) ||
        (!culprit_.multi && parsed_.role(shown_) != TransactionRole::command))
      return std::nullopt;
    allowed_ = failed_.allowed;
    wrong_command_ = wrong.origin;
    add_evidence({wrong.origin, culprit_});
    const bool is_confirmation = wrong.has(CommandSpec::changes_subscriptions);
    const auto changes = traffic_.subscription_changes(
        is_confirmation ? std::optional(culprit_.client) : std::nullopt,
        wrong.has(CommandSpec::publishes) ? std::optional(model::message_sent_by(wrong.command.args()))
                                          : std::nullopt,
        culprit_.return_ns);
    const std::string answer = fmt::format("{} answered {} rather than {}", formatter_.call(culprit_, call),
                                           formatter_.reply(*wrong.reply), formatter_.reply(right));
    if (auto explanation = of_escaped_subscription(changes, answer)) return explanation;
    if (is_confirmation && culprit_.multi && fits_changes_at_queueing(call, changes)) {
      return conclude("subscription-escapes-transaction", {wrong.origin},
                      answer + ", as if the transaction's subscriptions had changed when they were queued.");
    }
    for (const SentCommand& change :
         std::span(changes).last(std::min(changes.size(), subscription_changes_shown_max)))
      add_evidence(change);
    if (is_confirmation)
      return conclude("wrong-reply", {wrong.origin},
                      answer + "." + formatter_.difference(*wrong.reply, right));
    return conclude("wrong-subscriber-count", {wrong.origin},
                    answer + ", and no order of the subscriptions explains that.");
  }

  // Whether a confirmation is right if its transaction's changes ran twice: when queued, and again at EXEC.
  [[nodiscard]] bool fits_changes_at_queueing(std::size_t call,
                                              const std::vector<SentCommand>& changes) const {
    const CommandCall& wrong = culprit_.calls[call];
    model::Action action{.protocol = wrong.protocol, .command = wrong.command};
    const auto follow = [&](const Command& command) {
      if (const auto change = model::parse_subscription_change(command.args()))
        action.subscriptions.follow(*change);
    };
    for (const SentCommand& change : changes) {
      if (change.command < culprit_.index && change.request.ran()) follow(parsed_[change.command].command);
    }
    for (const CommandCall& earlier : std::span(culprit_.calls).first(call)) follow(earlier.command);
    model::MemoryStore store;
    model::Choices choices;
    model::StepEnvironment environment{.dialect = &dialect_of(parsed_.history().header.server)};
    environment.observed = wrong.reply;
    return equivalent(model::apply(action, store, choices, environment).value(), *wrong.reply);
  }

  Explanation wrong_type_of_push() {
    allowed_ = failed_.allowed;
    return conclude("wrong-reply-type", {},
                    got_text() + ", but a message is a push in RESP3, and an array in RESP2.");
  }

  [[nodiscard]] std::string text_of(const model::ChannelMessage& message) const {
    return fmt::format("the message {} on {}", formatter_.reply(Bulk{std::string(message.payload)}),
                       formatter_.key({0, std::string(message.channel)}));
  }

  // client 1 got the message "a" on news (line 4)
  [[nodiscard]] std::string got_text() const {
    const Operation& shown = parsed_[shown_];
    const std::string reply = shown.reply ? formatter_.reply(*shown.reply) : "something";
    if (!shown.is_push) return fmt::format("{} answered {}", formatter_.operation(shown_), reply);
    const auto message = shown.reply ? model::message_in(*shown.reply) : std::nullopt;
    return fmt::format("{} got {} (line {})", formatter_.client(shown.client),
                       message ? text_of(*message) : reply, formatter_.line(shown_));
  }

  [[nodiscard]] std::string fate_of(const SentCommand& held) const {
    using enum AtomicRequest::Fate;
    const AtomicRequest::Fate fate = held.request.fate;
    if (fate == ran || fate == unfinished) return "was still only queued";
    return fmt::format("was in a transaction that was {} on line {}",
                       fate == aborted ? "aborted" : "discarded", formatter_.line(held.request.index));
  }

  void add_evidence(const SentCommand& sent) {
    evidence_.insert(evidence_.end(),
                     {sent.command, sent.request.index, sent.request.multi.value_or(sent.command)});
  }

  Explanation conclude(std::string_view kind, const std::vector<OperationIndex>& blamed,
                       std::string sentence) {
    if (sentence.starts_with("client ")) sentence.front() = 'C';
    Explanation explanation{.kind = std::string(kind),
                            .sentence = std::move(sentence),
                            .culprit = shown_,
                            .allowed = allowed_,
                            .operations = evidence_,
                            .order = failed_.order,
                            .wrong_command = wrong_command_.value_or(shown_)};
    for (const OperationIndex index : blamed)
      explanation.commands.push_back(identity_name(parsed_[index].command));
    explanation.operations.push_back(shown_);
    make_set(explanation.operations);
    return explanation;
  }

  const ParsedHistory parsed_;
  const RedisViolation& failed_;
  const CheckOptions& options_;
  const AtomicRequest culprit_;
  const Formatter formatter_{parsed_.history()};
  const ChannelTraffic traffic_{parsed_};

  // The checker stops at the PUBLISH, but what shows the fault is what its subscriber got instead.
  OperationIndex shown_ = failed_.culprit;
  std::uint32_t client_ = culprit_.client;
  std::optional<OperationIndex> wrong_command_;
  std::vector<Reply> allowed_;
  std::vector<OperationIndex> evidence_;
};

}  // namespace

std::optional<Explanation> explain_wrong_messages(const History& history, const RedisViolation& failed,
                                                  const CheckOptions& options) {
  const auto is_of_subscriber = [](const Operation& operation) {
    return operation.is_push || model::parse_subscription_change(operation.command.args());
  };
  if (!history.header.no_other_subscribers && std::ranges::none_of(history.operations, is_of_subscriber))
    return std::nullopt;
  return MessageExplainer(history, failed, options).run();
}

}  // namespace redlin::explaining
