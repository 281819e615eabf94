#include "checker/library/models/lookahead.h"

#include <algorithm>

#include "checker/core/schedule.h"
#include "checker/core/shared_deadline.h"

namespace redlin::checker::detail {

Verdict judge_with_lookahead(std::span<const Span> spans, const Options& options,
                             const LookaheadJudge& judge) {
  const SharedDeadline deadline(options);
  auto verdict = judge(spans, options);
  auto* early = std::get_if<Violation>(&verdict);
  if (early == nullptr) return verdict;

  const Schedule schedule(spans);
  const auto ends = schedule.by_end();
  std::vector<Span> shortened(spans.size());
  const auto judge_first = [&](std::size_t count) {
    for (OperationId id = 0; id < spans.size(); ++id) shortened[id] = schedule.span(id);
    for (const auto id : ends.subspan(count))
      shortened[id] = {shortened[id].call, never, shortened[id].client, true};
    return judge(shortened, deadline.rest());
  };

  // The first `passing` ends are explained by `order`, and the first `failing` by nothing.
  auto order = std::move(early->prefix);
  std::size_t passing =
      order.empty() ? 0 : std::find(ends.begin(), ends.end(), early->culprit) - ends.begin();
  auto failing = ends.size();
  for (auto count = passing + 1; passing + 1 < failing; count = (passing + failing) / 2) {
    verdict = judge_first(count);
    if (std::holds_alternative<Undecided>(verdict)) break;
    if (auto* passed = std::get_if<Linearizable>(&verdict)) {
      passing = count;
      order = std::move(passed->witness);
    } else {
      failing = count;
    }
  }
  return Violation{ends[failing - 1], std::move(order)};
}

std::vector<bool> dispensable(std::span<const Span> spans, const std::function<bool(OperationId)>& useless) {
  std::vector<bool> found(spans.size());
  std::vector<bool> awaited(spans.size());  // By client.
  for (auto id = static_cast<OperationId>(spans.size()); id-- > 0;) {
    const auto& span = spans[id];
    found[id] = span.lost && !awaited[span.client] && useless(id);
    awaited[span.client] = !found[id];
  }
  return found;
}

}  // namespace redlin::checker::detail
