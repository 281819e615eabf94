// A server that is wrong about a connection's transaction: whether it is open, what it holds, and how it
// ends.
#include <fmt/core.h>

#include "checker/explain/classifiers/classifiers.h"

namespace redlin::explaining {
namespace {

bool is_queued_reply(const Reply& reply) {
  return reply.is<Status>() && reply.as<Status>()->text == "QUEUED";
}

bool has_code(const Reply& reply, std::string_view code) {
  return reply.is<Error>() && reply.as<Error>()->code() == code;
}

bool finds_no_multi(const Reply& reply) {
  return has_code(reply, "ERR") && reply.as<Error>()->text.find("without MULTI") != std::string::npos;
}

// The EXEC that ends the transaction which an operation is in, if its reply came.
std::optional<OperationIndex> ending_after(const ParsedHistory& parsed, OperationIndex index) {
  for (OperationIndex at = index + 1; at < parsed.size(); ++at) {
    if (parsed[at].client != parsed[index].client || parsed.role(at) != TransactionRole::ending) continue;
    return parsed[at].reply ? std::optional(at) : std::nullopt;
  }
  return std::nullopt;
}

// The culprit's place in its client's transactions.
struct TransactionState {
  std::optional<OperationIndex> multi;     // The latest.
  std::optional<OperationIndex> ending;    // Of that transaction, before the culprit.
  std::optional<OperationIndex> rejected;  // In it, before the culprit.
  [[nodiscard]] bool inside() const { return multi && !ending; }
};

TransactionState transaction_state_at(const ParsedHistory& parsed, OperationIndex index) {
  TransactionState state;
  for (auto at = parsed.previous(index); at && !state.multi; at = parsed.previous(*at)) {
    const TransactionRole role = parsed.role(*at);
    if (role == TransactionRole::multi) state.multi = at;
    if (role == TransactionRole::ending) state.ending = at;
    // A command that has no row in the table, or a wrong count of arguments, is the likelier cause.
    if (role == TransactionRole::rejected &&
        (!state.rejected || parsed.request(*at).calls.front().spec == nullptr))
      state.rejected = at;
  }
  return state;
}

// The MULTI of another client whose transaction was open while the culprit ran.
std::optional<OperationIndex> foreign_multi(const ViolationContext& context) {
  std::map<std::uint32_t, OperationIndex> open;
  for (OperationIndex index = 0; index < context.parsed.size(); ++index) {
    const Operation& operation = context.parsed[index];
    if (operation.client == context.culprit.client || operation.call_ns > context.culprit.return_ns) continue;
    if (context.parsed.role(index) == TransactionRole::multi) open[operation.client] = index;
    if (context.parsed.role(index) == TransactionRole::ending &&
        operation.return_ns < context.culprit.call_ns) {
      open.erase(operation.client);
    }
  }
  return open.empty() ? std::nullopt : std::optional(open.begin()->second);
}

Diagnosis queued_outside(const ViolationContext& context, const TransactionState& state,
                         const std::string& answer) {
  const Formatter& formatter = context.formatter;
  const auto foreign = foreign_multi(context);
  const bool just_ended = state.ending && state.ending == context.parsed.previous(context.culprit.index);
  if (foreign && !just_ended) {
    return {"shared-connection",
            {*foreign},
            fmt::format("{} outside any transaction of its own, while the one begun by {} was open.", answer,
                        formatter.operation(*foreign)),
            {*foreign}};
  }
  if (!state.ending)
    return {"multi-state-wrong", {}, answer + ", though its client had begun no transaction."};
  return {"multi-state-wrong",
          {*state.ending},
          fmt::format("{}, though {} had ended the transaction.", answer, formatter.brief(*state.ending)),
          {*state.ending}};
}

Diagnosis left_early(const ViolationContext& context, const TransactionState& state,
                     const std::string& answer) {
  Diagnosis diagnosis{"multi-state-wrong",
                      {*state.multi},
                      fmt::format("{}, as if the transaction begun by {} were over", answer,
                                  context.formatter.brief(*state.multi)),
                      {*state.multi}};
  if (state.rejected) {
    diagnosis.sentence +=
        fmt::format("; the refusal of {} does not end it", context.formatter.brief(*state.rejected));
    diagnosis.evidence.push_back(*state.rejected);
  }
  diagnosis.sentence += ".";
  return diagnosis;
}

MaybeDiagnosis blame_queueing(const ViolationContext& context, const TransactionState& state,
                              const std::string& answer) {
  const OperationIndex index = context.culprit.index;
  const Reply& reply = *context.parsed[index].reply;
  const Reply& right = context.failed.allowed.front();
  if (reply.is<Error>() && right.is<Error>()) return std::nullopt;
  if (is_queued_reply(reply)) {
    return Diagnosis{"missing-error",
                     {index, *state.multi},
                     fmt::format("{}, but inside MULTI Redis refuses it at once.", answer),
                     {*state.multi}};
  }
  if (!reply.is<Error>()) return left_early(context, state, answer);
  // After a refusal, a server that has left MULTI runs the command, and so may meet its run-time error.
  const auto ending = ending_after(context.parsed, index);
  const bool doomed = ending && has_code(*context.parsed[*ending].reply, "EXECABORT");
  const bool ran = has_code(reply, "WRONGTYPE") || context.culprit.runs_script() ||
                   (ending && finds_no_multi(*context.parsed[*ending].reply));
  if (state.rejected && ran && !doomed) return left_early(context, state, answer);
  Diagnosis diagnosis{
      "runtime-error-mishandled",
      {index},
      fmt::format(
          "{} when it was queued{}; Redis queues it, and fails at most this one command when EXEC runs it.",
          answer, doomed && !state.rejected ? ", and EXEC then discarded the whole transaction" : ""),
      {*state.multi}};
  if (state.rejected) diagnosis.not_ruled_out = {"multi-state-wrong"};
  if (doomed && !state.rejected) diagnosis.evidence.push_back(*ending);
  return diagnosis;
}

MaybeDiagnosis blame_ending(const ViolationContext& context, const TransactionState& state,
                            const std::string& answer) {
  const OperationIndex index = context.culprit.index;
  const Reply& reply = *context.parsed[index].reply;
  const Reply& right = context.failed.allowed.front();
  if (has_code(right, "EXECABORT") && !reply.is<Error>() && state.rejected) {
    return Diagnosis{"queue-error-ignored",
                     {index},
                     fmt::format("{} rather than EXECABORT, though {} was refused while queueing.", answer,
                                 context.formatter.brief(*state.rejected)),
                     {*state.rejected}};
  }
  if (finds_no_multi(reply)) return left_early(context, state, answer);
  if (has_code(reply, "EXECABORT") && !right.is<Error>()) {
    Diagnosis diagnosis{
        "runtime-error-mishandled", {index}, answer + ", though no command was refused while queueing."};
    if (!state.rejected) return diagnosis;
    return Diagnosis{"unexpected-error",
                     {index, *state.rejected},
                     fmt::format("{}, but the refusal of {} does not discard a transaction.", answer,
                                 context.formatter.brief(*state.rejected)),
                     {*state.rejected}};
  }
  const bool emptied = reply.is<Array>() && reply.as<Array>()->empty() && !context.culprit.calls.empty();
  const bool null_string_sent = reply.is<Null>() && *reply.as<Null>() == null_string;
  if (null_string_sent || (right.is<Null>() && (emptied || reply.is<Error>()))) {
    return Diagnosis{"abort-reply-shape",
                     {},
                     fmt::format("{} answered {}, but an EXEC that its watch aborts answers a null array.",
                                 context.formatter.operation(index),
                                 reply.is<Null>() ? "a null string" : context.formatter.reply(reply)),
                     {}};
  }
  if (!reply.is<Array>() && !reply.is<Null>() && !reply.is<Error>()) {
    return Diagnosis{"wrong-reply",
                     {index},
                     fmt::format("{}, but Redis answers {}.", answer, context.formatter.reply(right))};
  }
  if (reply.is<Array>() && reply.as<Array>()->size() != context.culprit.calls.size()) {
    const auto& queue = context.culprit.calls;
    Diagnosis diagnosis{"multi-state-wrong", {index}};
    if (queue.size() == 1) diagnosis.commands.push_back(queue.front().origin);
    diagnosis.sentence = fmt::format(
        "{}, but it owes a reply to each queued command, and the queue held {}.", answer,
        queue.size() == 1 ? context.formatter.brief(queue.front().origin) : std::to_string(queue.size()));
    return diagnosis;
  }
  return std::nullopt;
}

}  // namespace

MaybeDiagnosis blame_multi_state(ViolationContext& context) {
  const OperationIndex index = context.culprit.index;
  const Operation& operation = context.parsed[index];
  if (!operation.reply) return std::nullopt;
  const Reply& reply = *operation.reply;
  const TransactionState state = transaction_state_at(context.parsed, index);
  const std::string answer =
      fmt::format("{} answered {}", context.formatter.operation(index), context.formatter.reply(reply));
  const TransactionRole role = context.parsed.role(index);
  if (!state.inside()) {
    const bool as_if_inside =
        (is_queued_reply(reply) && !context.culprit.runs_script()) ||
        (role == TransactionRole::stray && (!reply.is<Error>() || has_code(reply, "EXECABORT"))) ||
        (reply.is<Error>() && reply.as<Error>()->text.find("MULTI") != std::string::npos &&
         (is_word(operation.command[0], "MULTI") || is_word(operation.command[0], "WATCH")));
    return as_if_inside ? MaybeDiagnosis(queued_outside(context, state, answer)) : std::nullopt;
  }
  if (context.failed.allowed.empty()) return std::nullopt;
  const bool ends = role == TransactionRole::ending || is_word(operation.command[0], "DISCARD");
  return ends ? blame_ending(context, state, answer) : blame_queueing(context, state, answer);
}

}  // namespace redlin::explaining
