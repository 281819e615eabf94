#include "checker/explain/wrong_write.h"

#include "checker/explain/recheck.h"

namespace redlin::explaining {
namespace {

constexpr int wrong_writes_max = 5;

}  // namespace

std::optional<WrongWrite> find_wrong_write(const ParsedHistory& parsed, OperationIndex culprit,
                                           const CheckOptions& options) {
  if (!parsed.ends_request(culprit)) return std::nullopt;
  const History& history = parsed.history();
  const Operation& first = parsed[culprit];
  std::vector<OperationIndex> readers{culprit};
  std::vector<OperationIndex> writes;
  for (OperationIndex index = 0; index < parsed.size(); ++index) {
    const Operation& other = parsed[index];
    const bool earlier =
        other.return_ns < first.return_ns || (other.client == first.client && index <= culprit);
    if (earlier || other.lost || !parsed.ends_request(index)) continue;
    const AtomicRequest request = parsed.request(index);
    if (request.ran() && request.may_write() && other.call_ns <= first.return_ns) {
      writes.push_back(index);
    } else if (request.multi || !request.keys().empty() || request.reaches_far()) {
      readers.push_back(index);
    }
  }
  const auto is_racing = [&](OperationIndex index) { return parsed[index].client != first.client; };
  if (std::ranges::none_of(writes, is_racing)) return std::nullopt;

  History without_read_replies{history.header, history.clients, history.operations, history.events};
  History without_write_replies = without_read_replies;
  for (const OperationIndex index : readers) forget_reply(without_read_replies.operations[index]);
  for (int found = 0; found < wrong_writes_max; ++found) {
    RedisVerdict verdict = check_within(recheck_steps_max, without_read_replies, options);
    auto* wrong = std::get_if<RedisViolation>(&verdict);
    if (wrong == nullptr || std::ranges::count(writes, wrong->culprit) == 0) break;
    if (is_racing(wrong->culprit)) {
      forget_reply(without_write_replies.operations[wrong->culprit]);
      const RedisVerdict without = check_within(recheck_steps_max, without_write_replies, options);
      const auto* still = std::get_if<RedisViolation>(&without);
      if (still != nullptr ? still->culprit != culprit
                           : std::holds_alternative<checker::Linearizable>(without))
        return WrongWrite{std::move(without_read_replies), std::move(*wrong)};
      forget_reply(without_read_replies.operations[wrong->culprit]);
    } else {
      // The rest of the culprit's own pipeline would fail in turn, and it may be long.
      for (const OperationIndex index : writes) {
        if (!is_racing(index)) forget_reply(without_read_replies.operations[index]);
      }
    }
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
