// Plays the requests around a violation again with one thing changed, to learn what would excuse it.
//
// A rehearsal only helps to name a violation. The verdict never rests on one.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "checker/explain/history_builder.h"
#include "checker/explain/trace.h"

namespace redlin::explaining {

// How far a search got: the return and the index of a request.
using ReturnPoint = std::pair<std::int64_t, OperationIndex>;
inline ReturnPoint return_point_of(const AtomicRequest& request) {
  return {request.return_ns, request.index};
}

struct CounterfactualResult {
  // Of the first request that no order explains: the largest if there is none, the least if the search gave
  // up.
  ReturnPoint reach;
  std::vector<std::size_t> order;  // Positions in the cast.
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
  // Some order explains the culprit's reply, and none does without the change.
  bool explains_culprit(const CounterfactualResult& result);
  // And later replies agree, for as long as they do when the culprit's reply is just forgotten.
  bool fits_later_replies(const CounterfactualResult& result) {
    return explains_culprit(result) && result.reach >= baseline();
  }
  // And later replies even need the change.
  bool is_needed_by_later_replies(const CounterfactualResult& result) {
    return explains_culprit(result) && result.reach > baseline();
  }

  // What the requests of a rehearsal did, in its order.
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
