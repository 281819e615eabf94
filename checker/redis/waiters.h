// What the blocking pops that timed out prove about the order in which waiting clients were served.
//
// A pop with timeout T that was sent at C and answered at R had reached the server by R - T, and was still
// waiting at C + T. It got nothing. So whatever its key held for it up to C + T was taken either before it
// arrived, or by a client that had waited longer. Either way, by commands that were sent by R - T.
//
// No other reply shows when a request reached the server, so no other order of waiters can be proved.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "histories/format/history.h"
#include "model/key_state.h"
#include "protocol/command_table.h"
#include "redlin/problem.h"

namespace redlin {

// Both allow for the rounding of the server's clock.
struct TimedOutWait {
  std::int64_t arrived_by_ns = 0;
  std::int64_t lasted_until_ns = 0;
};
TimedOutWait wait_of(const Operation& timed_out_pop);

class TimedOutWaiters {
 public:
  // `family` is that of the pop: Family::list or Family::sorted_set.
  void add(checker::Cell key, Family family, TimedOutWait wait) { waits_[{key, family}].push_back(wait); }
  // Call it once, after the last add().
  void finish();

  [[nodiscard]] bool empty() const { return waits_.empty(); }

  // If the key is in this state at some instant up to `time_ns`: the time by which every command that finds
  // it so must have been sent. `never` if no waiter proves one.
  [[nodiscard]] std::int64_t taken_by_ns(checker::Cell key, const model::KeyState& key_state,
                                         std::int64_t time_ns) const;

 private:
  // Sorted by lasted_until_ns, with each arrived_by_ns lowered to the least from there on.
  std::map<std::pair<checker::Cell, Family>, std::vector<TimedOutWait>> waits_;
};

}  // namespace redlin
