// What the blocking pops that timed out prove about the order in which waiting clients were served.
//
// A pop with timeout T that was sent at C and answered at R had reached the server by R - T, and was still
// waiting at C + T. It got nothing. So whatever its key held for it up to C + T was taken either before it
// arrived, or by a client that had waited longer. Either way, by commands that were sent by R - T.
//
// The same holds for an XREADGROUP, and the entries that its group has yet to deliver.
//
// No other reply shows when a request reached the server, so no other order of waiters can be proved.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>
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
  // `family` is that of the pop. Only a stream has a `group`.
  void add(checker::Cell key, Family family, std::string_view group, TimedOutWait wait) {
    waits_[{key, family, group}].push_back(wait);
  }
  // Call it once, after the last add().
  void finish();

  [[nodiscard]] bool empty() const { return waits_.empty(); }

  // If the key is in this state at some instant up to `time_ns`: the time by which every command that finds
  // it so must have been sent. `never` if no waiter proves one.
  [[nodiscard]] std::int64_t taken_by_ns(checker::Cell key, const model::KeyState& key_state,
                                         std::int64_t time_ns) const;

 private:
  using Awaited = std::tuple<checker::Cell, Family, std::string_view>;

  [[nodiscard]] std::int64_t arrived_by_ns(const Awaited& awaited, std::int64_t time_ns) const;

  // Sorted by lasted_until_ns, with each arrived_by_ns lowered to the least from there on.
  std::map<Awaited, std::vector<TimedOutWait>> waits_;
};

// Whether all that waiters could take from the key before a change is still there for them after it.
bool still_feeds_waiters(const model::KeyState& before, const model::KeyState& after);

// When each XREADGROUP may have been waiting, for StepEnvironment::waiting_consumers.
class GroupWaits {
 public:
  struct Wait {
    std::string_view consumer;
    std::int64_t call_ns = 0;
    std::int64_t end_ns = 0;
    std::int64_t latest_end_ns = 0;  // Of it and of all that were sent before it.
  };

  void add(std::string_view key, std::string_view group, Wait wait) { waits_[{key, group}].push_back(wait); }
  // Call it once, after the last add().
  void finish();

  // Each consumer once, whatever the key's database.
  [[nodiscard]] std::vector<std::string_view> during(std::string_view key, std::string_view group,
                                                     std::int64_t from_ns, std::int64_t until_ns) const;

 private:
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Wait>> waits_;  // By call.
};

}  // namespace redlin
