// Checks the requests around a violation again with one thing changed, such as a transaction split in two or
// a write left out. A change that makes the replies linearizable suggests what the server did.
//
// This only helps to name a violation. The verdict never rests on it.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "checker/explain/history_builder.h"
#include "checker/explain/trace.h"

namespace redlin::explaining {

// A point in the order of returns: a request's return time, with its index to break ties.
using ReturnPoint = std::pair<std::int64_t, OperationIndex>;
inline ReturnPoint return_point_of(const AtomicRequest& request) {
  return {request.return_ns, request.index};
}

struct CounterfactualResult {
  // How far the check got: the first request that no order explains. The largest value if the subhistory is
  // linearizable, and the least if the search gave up.
  ReturnPoint reach;
  std::vector<std::size_t> order;  // A valid order up to there, as positions in the subhistory.
};

class Counterfactuals {
 public:
  // `order` is requests_in() the valid order that stops before the culprit.
  Counterfactuals(const ParsedHistory& parsed, const AtomicRequest& culprit,
                  std::span<const OperationIndex> order, const CheckOptions& options);

  // The latest requests before the violation and a few after it.
  [[nodiscard]] const Subhistory& subhistory() const { return subhistory_; }
  // The positions of the requests that were sent before the culprit returned, the nearest to it first.
  [[nodiscard]] const std::vector<std::size_t>& nearest() const { return nearest_; }

  CounterfactualResult check(const Subhistory& subhistory);
  // These three ask ever more of a change. First: some order explains the culprit's reply, and none does
  // without the change.
  bool explains_culprit(const CounterfactualResult& result);
  // Second: the check also gets as far as it does when the culprit's reply is simply ignored.
  bool fits_later_replies(const CounterfactualResult& result) {
    return explains_culprit(result) && result.reach >= baseline();
  }
  // Third: it gets further than that, so some later reply needs the change too.
  bool is_needed_by_later_replies(const CounterfactualResult& result) {
    return explains_culprit(result) && result.reach > baseline();
  }

  // What each request does to the keys, in the order that the check found.
  [[nodiscard]] Trace trace(const Subhistory& subhistory, const CounterfactualResult& result) const;

 private:
  void gather(const AtomicRequest& culprit, std::span<const OperationIndex> order);
  void set_up(std::span<const OperationIndex> earlier);
  ReturnPoint baseline();

  const ParsedHistory& parsed_;
  CheckOptions options_;
  ReturnPoint violation_;
  Subhistory subhistory_;
  std::size_t culprit_ = 0;
  std::vector<std::size_t> nearest_;
  History setup_;  // Builds the state that the earlier requests left.
  std::optional<ReturnPoint> baseline_;
  std::optional<bool> shows_violation_;
  int searches_given_up_ = 0;
};

// The request still takes effect, but any reply will do.
void forget_replies(AtomicRequest& request);

}  // namespace redlin::explaining
