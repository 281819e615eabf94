// Judges each part of a history with the quickest search that suits it, and joins the verdicts.
#include <algorithm>
#include <limits>

#include "checker/core/shared_deadline.h"
#include "checker/core/single_object/single_object.h"
#include "checker/library/api/parts.h"

namespace redlin::checker::detail {
namespace {

// Whether a verdict's order is true to the times, the clients and the model, and leaves out nothing that
// returned before the culprit.
bool holds(const ErasedModel& erased, const FootprintTable& part, const Verdict& verdict) {
  const auto count = part.spans.size();
  const auto replay = erased.replay();
  std::vector<std::size_t> places(count, count);
  auto now = std::numeric_limits<std::int64_t>::min();
  std::size_t place = 0;
  for (const auto id : order_of(verdict)) {
    if (id >= count || places[id] != count) return false;
    places[id] = place++;
    now = std::max(now, part.spans[id].call);
    if (part.spans[id].end < now || !replay->apply(part.operations[id])) return false;
  }
  const auto* violation = std::get_if<Violation>(&verdict);
  const auto horizon = violation != nullptr ? std::max(now, part.spans.at(violation->culprit).end) : never;
  std::vector<std::size_t> clients_last(count, 0);
  for (OperationId id = 0; id < count; ++id) {
    const auto& span = part.spans[id];
    if (places[id] == count && !span.lost && span.end < horizon) return false;
    if (places[id] < clients_last[span.client]) return false;
    clients_last[span.client] = places[id];
  }
  return true;
}

Verdict judge_part(const ErasedModel& erased, const FootprintTable& part, const Options& options) {
  if (options.algorithm == Algorithm::plain) return search(*erased.problem(part), options);
  const SharedDeadline deadline(options);
  const auto queued = queue_up_identical_lost(erased, part);
  auto quick = part.cell_count == 1 ? erased.shortcut(queued, options) : std::nullopt;
  if (quick && !std::holds_alternative<Undecided>(*quick) && holds(erased, part, *quick))
    return *std::move(quick);

  const auto alike = [&](auto left, auto right) {
    return erased.alike(part.operations[left], part.operations[right]);
  };
  const auto problem = erased.problem(queued);
  auto verdict = part.cell_count == 1 ? search_single_object(*problem, deadline.rest(), {alike})
                                      : search(*problem, deadline.rest());
  // The order of one cell alone may start in the middle of the history, where the model cannot replay it.
  auto* violation = std::get_if<Violation>(&verdict);
  if (violation != nullptr && violation->on_one_cell && !holds(erased, part, verdict))
    violation->prefix.clear();
  return verdict;
}

// Names operations by their index in the history.
Verdict in_whole(Verdict verdict, const FootprintTable& part) {
  const auto rename = [&](std::vector<OperationId>& order) {
    for (auto& id : order) id = part.operations[id];
  };
  if (auto* passed = std::get_if<Linearizable>(&verdict)) rename(passed->witness);
  if (auto* violation = std::get_if<Violation>(&verdict)) {
    violation->culprit = part.operations[violation->culprit];
    rename(violation->prefix);
  }
  return verdict;
}

Verdict conclude(const FootprintTable& whole, const std::vector<Result::Part>& parts) {
  const Violation* first = nullptr;
  const Undecided* undecided = nullptr;
  for (const auto& part : parts) {
    if (undecided == nullptr) undecided = std::get_if<Undecided>(&part.verdict);
    const auto* violation = std::get_if<Violation>(&part.verdict);
    if (violation == nullptr) continue;
    if (first == nullptr || whole.spans[violation->culprit].end < whole.spans[first->culprit].end)
      first = violation;
  }
  if (first != nullptr)
    return Violation{first->culprit, merge_orders(whole, parts, whole.spans[first->culprit].end)};
  if (undecided != nullptr) return *undecided;
  return Linearizable{merge_orders(whole, parts, never)};
}

}  // namespace

Result check(const ErasedModel& erased, const Options& options) {
  const SharedDeadline deadline(options);
  const auto parts = split(erased);
  Result result;
  // Each part first gets a short turn, so that a hard one cannot hide a plain violation in the next.
  const auto turn = parts.size() <= 1 ? options.time : options.time / std::ssize(parts) / 4;
  bool violated = false;
  for (const auto& part : parts) {
    result.parts.push_back({part.operations, in_whole(judge_part(erased, part, deadline.rest(turn)), part)});
    violated = violated || std::holds_alternative<Violation>(result.parts.back().verdict);
  }
  for (std::size_t i = 0; i < parts.size() && parts.size() > 1; ++i) {
    auto& verdict = result.parts[i].verdict;
    // A violation without a prefix may have run out of its turn before it found the culprit.
    const bool undecided = std::holds_alternative<Undecided>(verdict);
    if (undecided ? violated : !order_of(verdict).empty()) continue;
    auto again = in_whole(judge_part(erased, parts[i], deadline.rest()), parts[i]);
    if (undecided || !std::holds_alternative<Undecided>(again)) verdict = std::move(again);
    violated = violated || std::holds_alternative<Violation>(verdict);
  }
  result.verdict = conclude(erased.footprint_table(), result.parts);
  return result;
}

}  // namespace redlin::checker::detail
