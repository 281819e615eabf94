#include "checker/library/api/explanation.h"

#include <fmt/core.h>

#include <algorithm>

namespace redlin::checker::detail {
namespace {

constexpr std::size_t line_width_max = 100;
constexpr std::size_t listed_max = 5;

std::string for_terminal(const std::string& text, std::size_t focus = 0) {
  std::string shown;
  for (const unsigned char byte : clip(text, line_width_max, focus)) {
    shown +=
        byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return shown;
}

std::string one_line(const ErasedModel& erased, OperationId id, std::size_t reply_focus = 0) {
  const auto client = erased.client(id);
  auto line = client ? fmt::format("client {}: ", *client) : "";
  line += for_terminal(erased.describe_input(id));
  if (erased.footprint_table().spans[id].lost) return line + " (no reply)";
  const auto reply = erased.describe_output(id);
  return reply ? line + " -> " + for_terminal(*reply, reply_focus) : line;
}

std::string list_last(const ErasedModel& erased, const char* title, std::span<const OperationId> operations) {
  if (operations.empty()) return "";
  auto text = fmt::format("{}\n", title);
  if (operations.size() > listed_max) text += fmt::format("  ({} more)\n", operations.size() - listed_max);
  for (const auto id : operations.last(std::min(operations.size(), listed_max))) {
    text += "  " + one_line(erased, id) + '\n';
  }
  return text;
}

std::string explain_violation(const ErasedModel& erased, const ViolationScope& scope) {
  if (scope.consequence.empty()) return sentence_of(scope) + '\n';
  return fmt::format("No order explains this reply:\n  {}\n{}{}, {}.\n{}", scope.culprit_line,
                     list_last(erased, "One valid order of what came before it:", scope.prefix),
                     scope.prefix.empty() ? "At the start" : "After that order", scope.consequence,
                     list_last(erased, "These overlap it, and do not help:", scope.pending_writes));
}

}  // namespace

std::string clip(const std::string& text, std::size_t width, std::size_t focus) {
  if (text.size() <= width) return text;
  const auto from = std::min(focus - std::min(focus, width / 2), text.size() - width);
  return (from > 0 ? "..." : "") + text.substr(from, width) + (from + width < text.size() ? "..." : "");
}

std::size_t first_difference(const std::string& left, const std::string& right) {
  return std::mismatch(left.begin(), left.end(), right.begin(), right.end()).first - left.begin();
}

const Result::Part& failed_part(const Result& result, OperationId culprit) {
  return *std::find_if(result.parts.begin(), result.parts.end(), [&](const auto& part) {
    const auto* violation = std::get_if<Violation>(&part.verdict);
    return violation != nullptr && violation->culprit == culprit;
  });
}

ViolationScope scene_of(const ErasedModel& erased, const Result::Part& part) {
  const auto& violation = std::get<Violation>(part.verdict);
  const auto& whole = erased.footprint_table();
  const auto& culprit = whole.spans[violation.culprit];
  ViolationScope scope{violation.culprit, violation.prefix};
  const auto replay = erased.replay();
  std::vector<bool> placed(whole.spans.size());
  for (const auto id : scope.prefix) placed[id] = replay->apply(id);
  const auto allowed = replay->describe_reply(scope.culprit);
  const auto focus =
      first_difference(erased.describe_output(scope.culprit).value_or(""), allowed.value_or(""));
  scope.culprit_line = one_line(erased, scope.culprit, focus);

  for (const auto id : part.operations) {
    const auto& span = whole.spans[id];
    if (placed[id] || id == scope.culprit) continue;
    if (!span.lost && span.end < culprit.end) return scope;
    if (span.call <= culprit.end && span.end >= culprit.call && !whole.footprint(id).eager)
      scope.pending_writes.push_back(id);
  }
  scope.consequence =
      allowed
          ? "the reply would be " + for_terminal(*allowed, focus)
          : "the state is " + for_terminal(replay->describe_state(whole.accesses_of(scope.culprit)[0].cell));
  return scope;
}

std::string sentence_of(const ViolationScope& scope) {
  if (scope.consequence.empty()) {
    return "The first wrong reply was too hard to find, but no order explains those up to " +
           scope.culprit_line + '.';
  }
  return fmt::format("No order explains {}. {}, {}.", scope.culprit_line,
                     scope.prefix.empty() ? "At the start" : "After one valid order of what came before",
                     scope.consequence);
}

std::string explain(const ErasedModel& erased, const Result& result) {
  if (const auto* violation = std::get_if<Violation>(&result.verdict)) {
    return explain_violation(erased, scene_of(erased, failed_part(result, violation->culprit)));
  }
  if (const auto* undecided = std::get_if<Undecided>(&result.verdict))
    return "Undecided: " + undecided->reason + '\n';
  return fmt::format("Linearizable: one order explains all {} operations.\n",
                     erased.footprint_table().spans.size());
}

}  // namespace redlin::checker::detail
