#include "checker/explain/cause.h"

#include "checker/explain/recheck.h"

namespace redlin::explaining {
namespace {

constexpr int wrong_writes_max = 5;

}  // namespace

std::optional<Cause> find_wrong_write(const Outline& outline, OperationIndex culprit,
                                      const CheckOptions& options) {
  if (!outline.ends_request(culprit)) return std::nullopt;
  const History& history = outline.history();
  const Operation& first = outline[culprit];
  std::vector<OperationIndex> witnesses{culprit};
  std::vector<OperationIndex> writes;
  for (OperationIndex index = 0; index < outline.size(); ++index) {
    const Operation& other = outline[index];
    const bool earlier =
        other.return_ns < first.return_ns || (other.client == first.client && index <= culprit);
    if (earlier || other.lost || !outline.ends_request(index)) continue;
    const Request request = outline.request(index);
    if (request.ran() && request.may_write() && other.call_ns <= first.return_ns) {
      writes.push_back(index);
    } else if (request.multi || !request.keys().empty() || request.reaches_far()) {
      witnesses.push_back(index);
    }
  }
  const auto is_racing = [&](OperationIndex index) { return outline[index].client != first.client; };
  if (std::ranges::none_of(writes, is_racing)) return std::nullopt;

  History unwitnessed{history.header, history.clients, history.operations, history.events};
  History pardoned = unwitnessed;
  for (const OperationIndex index : witnesses) forget_reply(unwitnessed.operations[index]);
  for (int found = 0; found < wrong_writes_max; ++found) {
    Judgement judgement = check_within(recheck_steps_max, unwitnessed, options);
    auto* wrong = std::get_if<Failed>(&judgement);
    if (wrong == nullptr || std::ranges::count(writes, wrong->culprit) == 0) break;
    if (is_racing(wrong->culprit)) {
      forget_reply(pardoned.operations[wrong->culprit]);
      const Judgement without = check_within(recheck_steps_max, pardoned, options);
      const auto* still = std::get_if<Failed>(&without);
      if (still != nullptr ? still->culprit != culprit : std::holds_alternative<Passed>(without))
        return Cause{std::move(unwitnessed), std::move(*wrong)};
    }
    forget_reply(unwitnessed.operations[wrong->culprit]);
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
