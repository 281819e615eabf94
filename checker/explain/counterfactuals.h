// Checks the requests around a violation again with one thing changed, such as a transaction split in two or
// a write left out. A change that makes the replies linearizable suggests what the server did.
//
// This only helps to name a violation. The verdict never rests on it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "checker/explain/slice.h"

namespace redlin::explaining {

// Some of a history's requests. One client's stand in the order in which they take effect.
using Subhistory = std::vector<AtomicRequest>;

// How well the replies support a change. Each level includes those before it.
enum class Support : std::uint8_t {
  culprit,     // Some order explains the culprit's reply, and none does without the change.
  consistent,  // The check also gets as far as it does when the culprit's reply is simply ignored.
  confirmed,   // It gets further than that, so some later reply needs the change too.
};

// Unless the culprit's reply is conclusive by itself, a later reply must confirm the change.
inline Support needed_support(bool conclusive) {
  return conclusive ? Support::consistent : Support::confirmed;
}

class Counterfactuals;

// A copy of the subhistory, in which to change one request.
struct Experiment {
  Counterfactuals& counterfactuals;
  Subhistory requests;
  std::size_t position = 0;

  AtomicRequest& suspect() { return requests[position]; }
  [[nodiscard]] bool has(Support least) const;
  // What each request does to the keys, in the order that the checker finds.
  [[nodiscard]] Trace trace() const;
};

class Counterfactuals {
 public:
  // `order` is requests_in() the valid order that stops before the culprit.
  Counterfactuals(const ParsedHistory& parsed, const AtomicRequest& culprit,
                  std::span<const OperationIndex> order, const TraceCheckpoint& checkpoint,
                  const CheckOptions& options);

  // The latest requests before the violation and a few after it.
  [[nodiscard]] const Subhistory& subhistory() const { return subhistory_; }
  // The positions of the requests that were sent before the culprit returned: its own, then the nearest.
  [[nodiscard]] const std::vector<std::size_t>& nearest() const { return nearest_; }

  // Runs an experiment on each of the few nearest suspects. Gives the first for which it succeeds, or null.
  const AtomicRequest* find(const std::function<bool(const AtomicRequest&)>& is_suspect,
                            const std::function<bool(Experiment&)>& succeeds);

 private:
  friend Experiment;
  struct Limits;
  // A point in the order of returns: a request's return time, with its index to break ties.
  using ReturnPoint = std::pair<std::int64_t, OperationIndex>;
  struct Result {
    // The first request that no order explains. The largest value if there is none, and the least if the
    // search gave up.
    ReturnPoint reach;
    std::vector<std::size_t> order;  // A valid order up to there, as positions in the subhistory.
  };

  void gather(const AtomicRequest& culprit, std::span<const OperationIndex> order);
  void set_up(std::span<const OperationIndex> earlier);
  [[nodiscard]] bool is_spent() const;
  ReturnPoint reach_of(const Subhistory& subhistory);  // Gives up at once if the limits are spent.
  Result check(const Subhistory& subhistory);
  bool supports(ReturnPoint reach, Support least);

  const ParsedHistory& parsed_;
  const TraceCheckpoint& checkpoint_;
  CheckOptions options_;
  const Limits& limits_;
  ReturnPoint violation_;
  Subhistory subhistory_;
  std::vector<std::size_t> nearest_;
  History setup_;  // Builds the state that the earlier requests left.
  std::optional<bool> shows_violation_;
  std::optional<ReturnPoint> reach_without_culprit_;
  int searches_given_up_ = 0;
  std::size_t words_checked_ = 0;
  std::size_t setup_words_ = 0;
};

// The request still takes effect, but any reply will do.
void forget_replies(AtomicRequest& request);

}  // namespace redlin::explaining
