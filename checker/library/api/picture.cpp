// A result as a page with one timeline.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "checker/library/api/explanation.h"
#include "checker/library/api/parts.h"

namespace redlin::checker::detail {
namespace {

constexpr std::size_t hover_width_max = 400;
constexpr std::size_t evidence_max = 3;  // Of each kind, as each may take a column.

// A client has a lane of its own. Operations without one share as few lanes as they can.
class LaneAssigner {
 public:
  explicit LaneAssigner(std::vector<std::string>& names) : names_(names) {}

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
std::vector<OperationId> window(const FootprintTable& whole, std::vector<OperationId> operations,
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

Timeline::Operation drawn(const ErasedModel& erased, OperationId id, LaneAssigner& lanes) {
  const auto& span = erased.footprint_table().spans[id];
  Timeline::Operation operation{.lane = lanes.take(erased.client(id), span), .call = span.call};
  if (!span.lost) operation.end = span.end;
  operation.label = clip(erased.describe_input(id), hover_width_max);
  operation.reply = clip(erased.describe_output(id).value_or(""), hover_width_max);
  for (const auto& access : erased.footprint_table().accesses_of(id)) {
    if (auto key = erased.describe_key(access.cell); !key.empty()) operation.keys.push_back(std::move(key));
  }
  return operation;
}

std::vector<Timeline::Change> apply_and_describe(const ErasedModel& erased, Replay& replay, OperationId id) {
  const auto accesses = erased.footprint_table().accesses_of(id);
  std::vector<Timeline::Change> changes;
  for (const auto& access : accesses)
    changes.push_back({erased.describe_key(access.cell), replay.describe_state(access.cell)});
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
std::vector<OperationId> last_writes(const ErasedModel& erased, const ViolationScope& scope) {
  std::vector<OperationId> writes;
  for (auto id = scope.prefix.rbegin(); id != scope.prefix.rend() && writes.size() < evidence_max; ++id) {
    if (!erased.footprint_table().footprint(*id).eager) writes.push_back(*id);
  }
  const auto pending =
      std::span(scope.pending_writes).last(std::min(scope.pending_writes.size(), evidence_max));
  writes.insert(writes.end(), pending.begin(), pending.end());
  return writes;
}

Timeline timeline_of(const ErasedModel& erased, const std::vector<OperationId>& operations,
                     const Verdict& verdict, const ViolationScope* scope) {
  const auto evidence = scope != nullptr ? last_writes(erased, *scope) : std::vector<OperationId>();
  const auto* violation = std::get_if<Violation>(&verdict);
  Timeline timeline;
  timeline.nanoseconds = false;
  LaneAssigner lanes(timeline.lanes);
  std::unordered_map<OperationId, std::uint32_t> indices;
  for (const auto id : window(erased.footprint_table(), operations, violation)) {
    indices[id] = static_cast<std::uint32_t>(timeline.operations.size());
    timeline.operations.push_back(drawn(erased, id, lanes));
    if (std::find(evidence.begin(), evidence.end(), id) != evidence.end())
      timeline.operations.back().role = Timeline::Role::evidence;
  }
  timeline.omitted = erased.footprint_table().spans.size() - indices.size();

  const auto replay = erased.replay();
  for (const auto id : order_of(verdict)) {
    if (const auto index = indices.find(id); index != indices.end()) {
      timeline.order.push_back(index->second);
      timeline.operations[index->second].changes = apply_and_describe(erased, *replay, id);
    } else {
      replay->apply(id);
    }
  }
  if (scope != nullptr) {
    auto& culprit = timeline.operations[indices.at(scope->culprit)];
    culprit.role = Timeline::Role::culprit;
    const auto reply = scope->consequence.empty() ? std::nullopt : replay->describe_reply(scope->culprit);
    if (reply) {
      const auto observed = erased.describe_output(scope->culprit).value_or("");
      const auto focus = first_difference(observed, *reply);
      culprit.reply = clip(observed, hover_width_max, focus);
      culprit.allowed.push_back(clip(*reply, hover_width_max, focus));
      culprit.note = "at the end of the order shown";
      if (!scope->pending_writes.empty()) culprit.note += "\nother orders may allow other replies";
    }
  }
  return timeline;
}

}  // namespace

Page draw(const ErasedModel& erased, const Result& result) {
  Page page{.title = "Linearizability check"};
  Page::Section section;
  if (const auto* violation = std::get_if<Violation>(&result.verdict)) {
    const auto& part = failed_part(result, violation->culprit);
    page.verdict = "violation";
    page.tone = Page::Tone::fail;
    const auto scope = scene_of(erased, part);
    section.text = sentence_of(scope);
    section.timeline = timeline_of(erased, part.operations, part.verdict, &scope);
  } else {
    page.verdict = result.linearizable() ? "linearizable" : "undecided";
    page.tone = result.linearizable() ? Page::Tone::pass : Page::Tone::undecided;
    section.text = explain(erased, result);
    section.timeline = timeline_of(erased, erased.footprint_table().operations, result.verdict, nullptr);
  }
  if (result.linearizable()) {
    page.facts = {{"tested", "One order of this history's operations respects real time and fits the model."},
                  {"not tested", "Any operation or schedule that this history does not hold."}};
  }
  section.title = page.verdict;
  section.tone = page.tone;
  page.counts = {{"operations", std::to_string(erased.footprint_table().spans.size())},
                 {"independent parts", std::to_string(result.parts.size())}};
  page.sections.push_back(std::move(section));
  return page;
}

}  // namespace redlin::checker::detail
