// Plays the requests around a violation again with one thing changed, to learn what would excuse it.
//
// A rehearsal only helps to name a violation. The verdict never rests on one.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "checker/explain/playbook.h"
#include "checker/explain/trace.h"

namespace redlin::explaining {

// How far a search got: the return and the index of a request.
using Reach = std::pair<std::int64_t, OperationIndex>;
inline Reach reach_of(const Request& request) { return {request.return_ns, request.index}; }

struct Rehearsal {
  // Of the first request that no order explains: the largest if there is none, the least if the search gave
  // up.
  Reach reach;
  std::vector<std::size_t> order;  // Positions in the cast.
};

class Stage {
 public:
  // `order` is requests_in() the valid order that stops before the culprit.
  Stage(const Outline& outline, const Request& culprit, std::span<const OperationIndex> order,
        const CheckOptions& options);

  // The latest requests before the violation and a few after it.
  [[nodiscard]] const Cast& cast() const { return cast_; }
  // The positions of the requests that were sent before the culprit returned, the nearest to it first.
  [[nodiscard]] const std::vector<std::size_t>& nearest() const { return nearest_; }

  Rehearsal rehearse(const Cast& cast);
  // Some order explains the culprit's reply, and none does without the change.
  bool excuses(const Rehearsal& rehearsal);
  // And later replies agree, for as long as they do when the culprit's reply is just forgotten.
  bool is_borne_out(const Rehearsal& rehearsal) {
    return excuses(rehearsal) && rehearsal.reach >= baseline();
  }
  // And later replies even need the change.
  bool is_confirmed(const Rehearsal& rehearsal) { return excuses(rehearsal) && rehearsal.reach > baseline(); }

  // What the requests of a rehearsal did, in its order.
  [[nodiscard]] Steps trace(const Cast& cast, const Rehearsal& rehearsal) const;

 private:
  void gather(const Request& culprit, std::span<const OperationIndex> order);
  void set_up(std::span<const OperationIndex> earlier);
  Reach baseline();

  const Outline& outline_;
  CheckOptions options_;
  Reach violation_;
  Cast cast_;
  std::size_t culprit_ = 0;
  std::vector<std::size_t> nearest_;
  History setup_;  // Builds the state that the earlier requests left.
  std::optional<Reach> baseline_;
  std::optional<bool> shows_violation_;
  int searches_given_up_ = 0;
};

// The request still takes effect, but any reply will do.
void forget_replies(Request& request);

}  // namespace redlin::explaining
