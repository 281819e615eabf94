// A result as text, and as a page.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "checker/api/parts.h"

namespace redlin::checker::detail {
namespace {

constexpr std::size_t line_width_max = 100;
constexpr std::size_t hover_width_max = 400;
constexpr std::size_t listed_max = 5;
constexpr std::size_t evidence_max = 3;  // Of each kind, as each may take a column.

// Cuts a long text down to the stretch around `focus`.
std::string clip(const std::string& text, std::size_t width, std::size_t focus = 0) {
  if (text.size() <= width) return text;
  const auto from = std::min(focus - std::min(focus, width / 2), text.size() - width);
  return (from > 0 ? "..." : "") + text.substr(from, width) + (from + width < text.size() ? "..." : "");
}

std::size_t first_difference(const std::string& left, const std::string& right) {
  return std::mismatch(left.begin(), left.end(), right.begin(), right.end()).first - left.begin();
}

std::string for_terminal(const std::string& text, std::size_t focus = 0) {
  std::string shown;
  for (const unsigned char byte : clip(text, line_width_max, focus)) {
    shown +=
        byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return shown;
}

std::string one_line(const Subject& subject, OperationId id, std::size_t reply_focus = 0) {
  const auto client = subject.client(id);
  auto line = client ? fmt::format("client {}: ", *client) : "";
  line += for_terminal(subject.describe_input(id));
  if (subject.outline().spans[id].lost) return line + " (no reply)";
  const auto reply = subject.describe_output(id);
  return reply ? line + " -> " + for_terminal(*reply, reply_focus) : line;
}

// The part to show: the culprit's.
const Result::Part& failed_part(const Result& result, OperationId culprit) {
  return *std::find_if(result.parts.begin(), result.parts.end(), [&](const auto& part) {
    const auto* violation = std::get_if<Violation>(&part.verdict);
    return violation != nullptr && violation->culprit == culprit;
  });
}

std::string list_last(const Subject& subject, const char* title, std::span<const OperationId> operations) {
  if (operations.empty()) return "";
  auto text = fmt::format("{}\n", title);
  if (operations.size() > listed_max) text += fmt::format("  ({} more)\n", operations.size() - listed_max);
  for (const auto id : operations.last(std::min(operations.size(), listed_max))) {
    text += "  " + one_line(subject, id) + '\n';
  }
  return text;
}

// What surrounds a part's violation.
struct Scene {
  OperationId culprit = 0;
  std::span<const OperationId> prefix;
  std::vector<OperationId> pending_writes;  // They overlap the culprit, and are not in the prefix.
  std::string culprit_line;
  std::string consequence;  // Empty when the budget ran out before the first wrong reply was found.
};

Scene scene_of(const Subject& subject, const Result::Part& part) {
  const auto& violation = std::get<Violation>(part.verdict);
  const auto& whole = subject.outline();
  const auto& culprit = whole.spans[violation.culprit];
  Scene scene{violation.culprit, violation.prefix};
  const auto replay = subject.replay();
  std::vector<bool> placed(whole.spans.size());
  for (const auto id : scene.prefix) placed[id] = replay->apply(id);
  const auto allowed = replay->describe_reply(scene.culprit);
  const auto focus =
      first_difference(subject.describe_output(scene.culprit).value_or(""), allowed.value_or(""));
  scene.culprit_line = one_line(subject, scene.culprit, focus);

  for (const auto id : part.operations) {
    const auto& span = whole.spans[id];
    if (placed[id] || id == scene.culprit) continue;
    if (!span.lost && span.end < culprit.end) return scene;
    if (span.call <= culprit.end && span.end >= culprit.call && !whole.footprint(id).eager)
      scene.pending_writes.push_back(id);
  }
  scene.consequence =
      allowed
          ? "the reply would be " + for_terminal(*allowed, focus)
          : "the state is " + for_terminal(replay->describe_state(whole.accesses_of(scene.culprit)[0].cell));
  return scene;
}

std::string sentence_of(const Scene& scene) {
  if (scene.consequence.empty()) {
    return "The budget ran out before the first wrong reply was found, but no order explains those up to " +
           scene.culprit_line + '.';
  }
  return fmt::format("No order explains {}. {}, {}.", scene.culprit_line,
                     scene.prefix.empty() ? "At the start" : "After one valid order of what came before",
                     scene.consequence);
}

std::string explain_violation(const Subject& subject, const Scene& scene) {
  if (scene.consequence.empty()) return sentence_of(scene) + '\n';
  return fmt::format("No order explains this reply:\n  {}\n{}{}, {}.\n{}", scene.culprit_line,
                     list_last(subject, "One valid order of what came before it:", scene.prefix),
                     scene.prefix.empty() ? "At the start" : "After that order", scene.consequence,
                     list_last(subject, "These overlap it, and do not help:", scene.pending_writes));
}

// A client has a lane of its own. Operations without one share as few lanes as they can.
class Lanes {
 public:
  explicit Lanes(std::vector<std::string>& names) : names_(names) {}

  std::uint32_t take(std::optional<std::int64_t> client, const Span& span) {
    const auto fresh = static_cast<std::uint32_t>(names_.size());
    auto lane = fresh;
    if (client) {
      lane = by_client_.try_emplace(*client, fresh).first->second;
    } else {
      if (!by_end_.empty() && by_end_.begin()->first < span.call)
        lane = by_end_.extract(by_end_.begin()).mapped();
      by_end_.emplace(span.end, lane);
    }
    if (lane == fresh) names_.push_back(client ? fmt::format("client {}", *client) : "");
    return lane;
  }

 private:
  std::vector<std::string>& names_;
  std::unordered_map<std::int64_t, std::uint32_t> by_client_;
  std::multimap<std::int64_t, std::uint32_t> by_end_;
};

// The operations to draw, by call: those that lead up to the culprit's return and a few after, or the first.
std::vector<OperationId> window(const Outline& whole, std::vector<OperationId> operations,
                                const Violation* violation) {
  const auto call = [&](OperationId id) { return whole.spans[id].call; };
  std::stable_sort(operations.begin(), operations.end(),
                   [&](auto left, auto right) { return call(left) < call(right); });
  if (violation != nullptr) {
    const auto before =
        std::find(operations.begin(), operations.end(), violation->culprit) - operations.begin();
    const auto skipped = before - static_cast<std::ptrdiff_t>(timeline_operations_max * 9 / 10);
    if (operations.size() > timeline_operations_max && skipped > 0) {
      operations.erase(operations.begin(), operations.begin() + skipped);
    }
  }
  operations.resize(std::min(operations.size(), timeline_operations_max));
  return operations;
}

Timeline::Operation drawn(const Subject& subject, OperationId id, Lanes& lanes) {
  const auto& span = subject.outline().spans[id];
  Timeline::Operation operation{.lane = lanes.take(subject.client(id), span), .call = span.call};
  if (!span.lost) operation.end = span.end;
  operation.label = clip(subject.describe_input(id), hover_width_max);
  operation.reply = clip(subject.describe_output(id).value_or(""), hover_width_max);
  for (const auto& access : subject.outline().accesses_of(id)) {
    if (auto key = subject.describe_key(access.cell); !key.empty()) operation.keys.push_back(std::move(key));
  }
  return operation;
}

std::vector<Timeline::Change> apply_and_describe(const Subject& subject, Replay& replay, OperationId id) {
  const auto accesses = subject.outline().accesses_of(id);
  std::vector<Timeline::Change> changes;
  for (const auto& access : accesses)
    changes.push_back({subject.describe_key(access.cell), replay.describe_state(access.cell)});
  replay.apply(id);
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    auto& change = changes[i];
    const auto after = replay.describe_state(accesses[i].cell);
    const auto focus = first_difference(change.before, after);
    change = {change.key, clip(change.before, hover_width_max, focus), clip(after, hover_width_max, focus)};
  }
  return changes;
}

// The writes that the culprit came closest to seeing.
std::vector<OperationId> last_writes(const Subject& subject, const Scene& scene) {
  std::vector<OperationId> writes;
  for (auto id = scene.prefix.rbegin(); id != scene.prefix.rend() && writes.size() < evidence_max; ++id) {
    if (!subject.outline().footprint(*id).eager) writes.push_back(*id);
  }
  const auto pending =
      std::span(scene.pending_writes).last(std::min(scene.pending_writes.size(), evidence_max));
  writes.insert(writes.end(), pending.begin(), pending.end());
  return writes;
}

Timeline timeline_of(const Subject& subject, const std::vector<OperationId>& operations,
                     const Verdict& verdict, const std::vector<OperationId>& evidence) {
  const auto* violation = std::get_if<Violation>(&verdict);
  Timeline timeline;
  timeline.nanoseconds = false;
  Lanes lanes(timeline.lanes);
  std::unordered_map<OperationId, std::uint32_t> indices;
  for (const auto id : window(subject.outline(), operations, violation)) {
    indices[id] = static_cast<std::uint32_t>(timeline.operations.size());
    timeline.operations.push_back(drawn(subject, id, lanes));
    if (std::find(evidence.begin(), evidence.end(), id) != evidence.end())
      timeline.operations.back().role = Timeline::Role::evidence;
  }
  timeline.omitted = subject.outline().spans.size() - indices.size();

  const auto replay = subject.replay();
  for (const auto id : order_of(verdict)) {
    if (const auto index = indices.find(id); index != indices.end()) {
      timeline.order.push_back(index->second);
      timeline.operations[index->second].changes = apply_and_describe(subject, *replay, id);
    } else {
      replay->apply(id);
    }
  }
  if (violation != nullptr) {
    auto& culprit = timeline.operations[indices.at(violation->culprit)];
    culprit.role = Timeline::Role::culprit;
    if (const auto reply = replay->describe_reply(violation->culprit)) {
      culprit.allowed.push_back(clip(*reply, hover_width_max));
    }
  }
  return timeline;
}

}  // namespace

std::string explain(const Subject& subject, const Result& result) {
  if (const auto* violation = std::get_if<Violation>(&result.verdict)) {
    return explain_violation(subject, scene_of(subject, failed_part(result, violation->culprit)));
  }
  if (const auto* undecided = std::get_if<Undecided>(&result.verdict))
    return "Undecided: " + undecided->reason + '\n';
  return fmt::format("Linearizable: one order explains all {} operations.\n", subject.outline().spans.size());
}

Page draw(const Subject& subject, const Result& result) {
  Page page{.title = "Linearizability check"};
  Page::Section section;
  if (const auto* violation = std::get_if<Violation>(&result.verdict)) {
    const auto& part = failed_part(result, violation->culprit);
    page.verdict = "violation";
    page.tone = Page::Tone::fail;
    const auto scene = scene_of(subject, part);
    section.text = sentence_of(scene);
    section.timeline = timeline_of(subject, part.operations, part.verdict, last_writes(subject, scene));
  } else {
    page.verdict = result.linearizable() ? "linearizable" : "undecided";
    page.tone = result.linearizable() ? Page::Tone::pass : Page::Tone::undecided;
    section.text = explain(subject, result);
    section.timeline = timeline_of(subject, subject.outline().operations, result.verdict, {});
  }
  section.title = page.verdict;
  section.tone = page.tone;
  page.counts = {{"operations", std::to_string(subject.outline().spans.size())},
                 {"independent parts", std::to_string(result.parts.size())}};
  page.sections.push_back(std::move(section));
  return page;
}

}  // namespace redlin::checker::detail
