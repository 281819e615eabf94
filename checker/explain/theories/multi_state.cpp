// A server that is wrong about a connection's transaction: whether it is open, what it holds, and how it
// ends.
#include <fmt/core.h>

#include "checker/explain/theories/theories.h"

namespace redlin::explaining {
namespace {

using Part = Outline::Part;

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
std::optional<OperationIndex> ending_after(const Outline& outline, OperationIndex index) {
  for (OperationIndex at = index + 1; at < outline.size(); ++at) {
    if (outline[at].client != outline[index].client || outline.part(at) != Part::ending) continue;
    return outline[at].reply ? std::optional(at) : std::nullopt;
  }
  return std::nullopt;
}

// The culprit's place in its client's transactions.
struct Standing {
  std::optional<OperationIndex> multi;     // The latest.
  std::optional<OperationIndex> ending;    // Of that transaction, before the culprit.
  std::optional<OperationIndex> rejected;  // In it, before the culprit.
  [[nodiscard]] bool inside() const { return multi && !ending; }
};

Standing standing_of(const Outline& outline, OperationIndex index) {
  Standing standing;
  for (auto at = outline.previous(index); at && !standing.multi; at = outline.previous(*at)) {
    const Part part = outline.part(*at);
    if (part == Part::multi) standing.multi = at;
    if (part == Part::ending) standing.ending = at;
    // A command that has no row in the table, or a wrong count of arguments, is the likelier cause.
    if (part == Part::rejected && (!standing.rejected || outline.request(*at).calls.front().spec == nullptr))
      standing.rejected = at;
  }
  return standing;
}

// The MULTI of another client whose transaction was open while the culprit ran.
std::optional<OperationIndex> foreign_multi(const Inquiry& inquiry) {
  std::map<std::uint32_t, OperationIndex> open;
  for (OperationIndex index = 0; index < inquiry.outline.size(); ++index) {
    const Operation& operation = inquiry.outline[index];
    if (operation.client == inquiry.culprit.client || operation.call_ns > inquiry.culprit.return_ns) continue;
    if (inquiry.outline.part(index) == Part::multi) open[operation.client] = index;
    if (inquiry.outline.part(index) == Part::ending && operation.return_ns < inquiry.culprit.call_ns) {
      open.erase(operation.client);
    }
  }
  return open.empty() ? std::nullopt : std::optional(open.begin()->second);
}

Finding queued_outside(const Inquiry& inquiry, const Standing& standing, const std::string& answer) {
  const Words& words = inquiry.words;
  const auto foreign = foreign_multi(inquiry);
  const bool just_ended =
      standing.ending && standing.ending == inquiry.outline.previous(inquiry.culprit.index);
  if (foreign && !just_ended) {
    return {"shared-connection",
            {*foreign},
            fmt::format("{} outside any transaction of its own, while the one begun by {} was open.", answer,
                        words.operation(*foreign)),
            {*foreign}};
  }
  if (!standing.ending)
    return {"multi-state-wrong", {}, answer + ", though its client had begun no transaction."};
  return {"multi-state-wrong",
          {*standing.ending},
          fmt::format("{}, though {} had ended the transaction.", answer, words.brief(*standing.ending)),
          {*standing.ending}};
}

Finding left_early(const Inquiry& inquiry, const Standing& standing, const std::string& answer) {
  Finding finding{"multi-state-wrong",
                  {*standing.multi},
                  fmt::format("{}, as if the transaction begun by {} were over", answer,
                              inquiry.words.brief(*standing.multi)),
                  {*standing.multi}};
  if (standing.rejected) {
    finding.sentence +=
        fmt::format("; the refusal of {} does not end it", inquiry.words.brief(*standing.rejected));
    finding.evidence.push_back(*standing.rejected);
  }
  finding.sentence += ".";
  return finding;
}

Theory blame_queueing(const Inquiry& inquiry, const Standing& standing, const std::string& answer) {
  const OperationIndex index = inquiry.culprit.index;
  const Reply& reply = *inquiry.outline[index].reply;
  const Reply& right = inquiry.failed.allowed.front();
  if (reply.is<Error>() && right.is<Error>()) return std::nullopt;
  if (is_queued_reply(reply)) {
    return Finding{"missing-error",
                   {index, *standing.multi},
                   fmt::format("{}, but inside MULTI Redis refuses it at once.", answer),
                   {*standing.multi}};
  }
  if (!reply.is<Error>()) return left_early(inquiry, standing, answer);
  // After a refusal, a server that has left MULTI runs the command, and so may meet its run-time error.
  const auto ending = ending_after(inquiry.outline, index);
  const bool doomed = ending && has_code(*inquiry.outline[*ending].reply, "EXECABORT");
  const bool ran = has_code(reply, "WRONGTYPE") || inquiry.culprit.runs_script() ||
                   (ending && finds_no_multi(*inquiry.outline[*ending].reply));
  if (standing.rejected && ran && !doomed) return left_early(inquiry, standing, answer);
  Finding finding{
      "runtime-error-mishandled",
      {index},
      fmt::format(
          "{} when it was queued{}; Redis queues it, and fails at most this one command when EXEC runs it.",
          answer, doomed && !standing.rejected ? ", and EXEC then discarded the whole transaction" : ""),
      {*standing.multi}};
  if (standing.rejected) finding.not_ruled_out = {"multi-state-wrong"};
  if (doomed && !standing.rejected) finding.evidence.push_back(*ending);
  return finding;
}

Theory blame_ending(const Inquiry& inquiry, const Standing& standing, const std::string& answer) {
  const OperationIndex index = inquiry.culprit.index;
  const Reply& reply = *inquiry.outline[index].reply;
  const Reply& right = inquiry.failed.allowed.front();
  if (has_code(right, "EXECABORT") && !reply.is<Error>() && standing.rejected) {
    return Finding{"queue-error-ignored",
                   {index},
                   fmt::format("{} rather than EXECABORT, though {} was refused while queueing.", answer,
                               inquiry.words.brief(*standing.rejected)),
                   {*standing.rejected}};
  }
  if (finds_no_multi(reply)) return left_early(inquiry, standing, answer);
  if (has_code(reply, "EXECABORT") && !right.is<Error>()) {
    Finding finding{
        "runtime-error-mishandled", {index}, answer + ", though no command was refused while queueing."};
    if (!standing.rejected) return finding;
    return Finding{"unexpected-error",
                   {index, *standing.rejected},
                   fmt::format("{}, but the refusal of {} does not discard a transaction.", answer,
                               inquiry.words.brief(*standing.rejected)),
                   {*standing.rejected}};
  }
  const bool emptied = reply.is<Array>() && reply.as<Array>()->empty() && !inquiry.culprit.calls.empty();
  const bool null_string_sent = reply.is<Null>() && *reply.as<Null>() == null_string;
  if (null_string_sent || (right.is<Null>() && (emptied || reply.is<Error>()))) {
    return Finding{"abort-reply-shape",
                   {},
                   fmt::format("{} answered {}, but an EXEC that its watch aborts answers a null array.",
                               inquiry.words.operation(index),
                               reply.is<Null>() ? "a null string" : inquiry.words.reply(reply)),
                   {}};
  }
  if (!reply.is<Array>() && !reply.is<Null>() && !reply.is<Error>()) {
    return Finding{
        "wrong-reply", {index}, fmt::format("{}, but Redis answers {}.", answer, inquiry.words.reply(right))};
  }
  if (reply.is<Array>() && reply.as<Array>()->size() != inquiry.culprit.calls.size()) {
    const auto& queue = inquiry.culprit.calls;
    Finding finding{"multi-state-wrong", {index}};
    if (queue.size() == 1) finding.commands.push_back(queue.front().origin);
    finding.sentence = fmt::format(
        "{}, but it owes a reply to each queued command, and the queue held {}.", answer,
        queue.size() == 1 ? inquiry.words.brief(queue.front().origin) : std::to_string(queue.size()));
    return finding;
  }
  return std::nullopt;
}

}  // namespace

Theory blame_multi_state(Inquiry& inquiry) {
  const OperationIndex index = inquiry.culprit.index;
  const Operation& operation = inquiry.outline[index];
  if (!operation.reply) return std::nullopt;
  const Reply& reply = *operation.reply;
  const Standing standing = standing_of(inquiry.outline, index);
  const std::string answer =
      fmt::format("{} answered {}", inquiry.words.operation(index), inquiry.words.reply(reply));
  const Part part = inquiry.outline.part(index);
  if (!standing.inside()) {
    const bool as_if_inside =
        (is_queued_reply(reply) && !inquiry.culprit.runs_script()) ||
        (part == Part::stray && (!reply.is<Error>() || has_code(reply, "EXECABORT"))) ||
        (reply.is<Error>() && reply.as<Error>()->text.find("MULTI") != std::string::npos &&
         (is_word(operation.command[0], "MULTI") || is_word(operation.command[0], "WATCH")));
    return as_if_inside ? Theory(queued_outside(inquiry, standing, answer)) : std::nullopt;
  }
  if (inquiry.failed.allowed.empty()) return std::nullopt;
  const bool ends = part == Part::ending || is_word(operation.command[0], "DISCARD");
  return ends ? blame_ending(inquiry, standing, answer) : blame_queueing(inquiry, standing, answer);
}

}  // namespace redlin::explaining
