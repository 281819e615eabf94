// A server that is wrong about a connection's transaction: whether it is open, what it holds, and how it
// ends.
#include <fmt/core.h>

#include "checker/explain/classifiers/classifiers.h"

namespace redlin::explaining {
namespace {

bool has_code(const Reply& reply, std::string_view code) {
  return reply.is<Error>() && reply.as<Error>()->code() == code;
}

bool error_says(const std::optional<Reply>& reply, std::string_view words) {
  return reply && reply->is<Error>() && reply->as<Error>()->text.find(words) != std::string::npos;
}

// The culprit, and its place in its client's transactions.
struct TransactionState {
  explicit TransactionState(const ViolationContext& whole)
      : context(whole), index(whole.culprit.index), reply(*whole.parsed[index].reply) {
    for (auto at = context.parsed.previous(index); at && !multi; at = context.parsed.previous(*at)) {
      const TransactionRole role = context.parsed.role(*at);
      if (role == TransactionRole::multi) multi = at;
      if (role == TransactionRole::ending) ending = at;
      // An unknown command, or a wrong count of arguments, is the likeliest cause of a discarded transaction.
      if (role == TransactionRole::rejected &&
          (!rejected || context.parsed.request(*at).calls[0].spec == nullptr))
        rejected = at;
    }
  }

  [[nodiscard]] std::string brief(OperationIndex other) const { return context.formatter.brief(other); }

  // `rest` follows "client 1's GET a (line 4) answered QUEUED".
  [[nodiscard]] Diagnosis blame(std::string_view kind, std::vector<OperationIndex> commands,
                                std::string_view rest) const {
    return {kind,
            std::move(commands),
            context.say("{} answered {}{}.", index, reply, rest),
            {multi.value_or(index), rejected.value_or(index)}};
  }

  const ViolationContext& context;
  OperationIndex index;
  const Reply& reply;
  std::optional<OperationIndex> multi;     // The latest.
  std::optional<OperationIndex> ending;    // Of that transaction, before the culprit.
  std::optional<OperationIndex> rejected;  // In it, before the culprit.
};

// The MULTI of another client whose transaction was open while the culprit ran.
std::optional<OperationIndex> foreign_multi(const ViolationContext& context) {
  std::map<std::uint32_t, OperationIndex> open;
  for (OperationIndex index = 0; index < context.parsed.size(); ++index) {
    const Operation& operation = context.parsed[index];
    if (operation.client == context.culprit.client || operation.call_ns > context.culprit.return_ns) continue;
    if (context.parsed.role(index) == TransactionRole::multi) open[operation.client] = index;
    if (context.parsed.role(index) == TransactionRole::ending &&
        operation.return_ns < context.culprit.call_ns)
      open.erase(operation.client);
  }
  return open.empty() ? std::nullopt : std::optional(open.begin()->second);
}

MaybeDiagnosis blame_outside(const TransactionState& state) {
  const auto& [context, index, reply, multi, ending, rejected] = state;
  const std::string_view name = context.parsed[index].command[0];
  const bool as_if_inside =
      (reply == Reply(Status{"QUEUED"}) && !context.culprit.runs_script()) ||
      (context.parsed.role(index) == TransactionRole::stray &&
       (!reply.is<Error>() || has_code(reply, "EXECABORT"))) ||
      (error_says(reply, "MULTI") && (is_word(name, "MULTI") || is_word(name, "WATCH")));
  if (!as_if_inside) return std::nullopt;
  const auto foreign = foreign_multi(context);
  if (foreign && !(ending && ending == context.parsed.previous(index))) {
    return state.blame(
        "shared-connection", {*foreign},
        context.say(" outside any transaction of its own, while the one begun by {} was open", *foreign));
  }
  if (!ending) return state.blame("multi-state-wrong", {}, ", though its client had begun no transaction");
  return state.blame("multi-state-wrong", {*ending},
                     ", though " + state.brief(*ending) + " had ended the transaction");
}

Diagnosis left_early(const TransactionState& state) {
  return state.blame(
      "multi-state-wrong", {*state.multi},
      fmt::format(
          ", as if the transaction begun by {} were over{}", state.brief(*state.multi),
          state.rejected ? "; the refusal of " + state.brief(*state.rejected) + " does not end it" : ""));
}

MaybeDiagnosis blame_queueing(const TransactionState& state, const Reply& right) {
  const auto& [context, index, reply, multi, ending, rejected] = state;
  if (reply.is<Error>() && right.is<Error>()) return std::nullopt;
  if (reply == Reply(Status{"QUEUED"}))
    return state.blame("missing-error", {index, *multi}, ", but inside MULTI Redis refuses it at once");
  // After a refusal, a server that has left MULTI runs the command, and so may meet its run-time error.
  const auto& outcome = context.parsed[context.parsed.end_of_transaction(index)].reply;
  const bool ran =
      has_code(reply, "WRONGTYPE") || context.culprit.runs_script() || error_says(outcome, "without MULTI");
  if (!reply.is<Error>() && !rejected && !error_says(outcome, "without MULTI")) {
    return state.blame(
        "command-not-queued", {index, *multi},
        " at once, inside the transaction begun by " + state.brief(*multi) + "; Redis queues it");
  }
  if (!reply.is<Error>() || (rejected && ran && !error_says(outcome, "EXECABORT"))) return left_early(state);
  Diagnosis diagnosis = state.blame(
      "runtime-error-mishandled", {index},
      " when it was queued; Redis queues it, and fails at most this one command when EXEC runs it");
  if (rejected) diagnosis.not_ruled_out = {"multi-state-wrong"};
  return diagnosis;
}

MaybeDiagnosis blame_ending(const TransactionState& state, const Reply& right) {
  const auto& [context, index, reply, multi, ending, rejected] = state;
  const auto& queue = context.culprit.calls;
  if (has_code(right, "EXECABORT") && !reply.is<Error>() && rejected) {
    return state.blame(
        "queue-error-ignored", {index},
        " rather than EXECABORT, though " + state.brief(*rejected) + " was refused while queueing");
  }
  if (error_says(reply, "without MULTI")) return left_early(state);
  if (has_code(reply, "EXECABORT") && !right.is<Error>()) {
    if (!rejected)
      return state.blame("runtime-error-mishandled", {index},
                         ", though no command was refused while queueing");
    return state.blame("unexpected-error", {index, *rejected},
                       ", but the refusal of " + state.brief(*rejected) + " does not discard a transaction");
  }
  if (right.is<Null>() && ((reply == Reply(Array{}) && !queue.empty()) || reply.is<Error>()))
    return state.blame("abort-reply-shape", {}, ", but an EXEC that its watch aborts answers a null array");
  if (!reply.is<Array>() && !reply.is<Null>() && !reply.is<Error>())
    return state.blame("wrong-reply", {index}, ", but Redis answers " + context.formatter.reply(right));
  if (!reply.is<Array>() || reply.as<Array>()->size() == queue.size()) return std::nullopt;
  return state.blame("multi-state-wrong", {index, queue.size() == 1 ? queue[0].origin : index},
                     ", but it owes a reply to each queued command, and the queue held " +
                         (queue.size() == 1 ? state.brief(queue[0].origin) : std::to_string(queue.size())));
}

}  // namespace

MaybeDiagnosis blame_multi_state(ViolationContext& context) {
  const Operation& operation = context.parsed[context.culprit.index];
  if (!operation.reply) return std::nullopt;
  const TransactionState state(context);
  if (!state.multi || state.ending) return blame_outside(state);
  if (context.failed.allowed.empty()) return std::nullopt;
  const Reply& right = context.failed.allowed.front();
  const bool ends =
      context.parsed.role(state.index) == TransactionRole::ending || is_word(operation.command[0], "DISCARD");
  return ends ? blame_ending(state, right) : blame_queueing(state, right);
}

}  // namespace redlin::explaining
