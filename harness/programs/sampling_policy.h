// Chooses a schedule at random, and assumes nothing of the programs.
//
// Among the requests that are held, it picks either evenly or by priorities with a few changes, as in PCT
// (Burckhardt and others, ASPLOS 2010). A rival may also be behind a timer and not have asked yet, so now and
// then it holds the second half of a read and a write back for a while.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "harness/programs/scheduling_policy.h"
#include "histories/workload/random_source.h"

namespace redlin::programs {

struct SamplingOptions {
  std::uint64_t seed = 0;
  std::uint32_t crashes = 0;
  std::int64_t stall_ms = 0;
  bool holds_back = true;
};

// What one schedule tells the next about the programs, so that it can spread its faults and holds over them.
struct ScheduleShape {
  std::uint64_t steps = 0;
  // How often each kind of request came, and whether it wrote what its client had just used.
  std::map<std::pair<std::string, bool>, std::uint64_t> sites;
};

class SamplingPolicy final : public SchedulingPolicy {
 public:
  // `number` counts the schedules of a run, from 0.
  SamplingPolicy(const SamplingOptions& options, std::uint64_t number, ScheduleShape earlier);

  std::optional<ProgramStep> next(const Standstill& standstill) override;
  [[nodiscard]] std::optional<std::uint64_t> seed() const override { return seed_; }
  [[nodiscard]] const ScheduleShape& shape() const { return shape_; }

 private:
  struct Style {
    bool by_priority = false;
    std::int64_t hold_ms = 0;
    bool holds_any_request = false;
  };
  struct Hold {
    ConnectionName sender;
    std::vector<std::string> keys;  // Empty for a transaction, whose keys are not known yet.
    std::int64_t until_ns = 0;
  };
  struct Sender {
    std::int64_t priority = 0;
    std::int64_t considered_ns = -1;  // Its request from this time has had its chance to be held back.
  };

  const HeldRequest* choose(const Standstill& standstill);
  bool begin_hold(const HeldRequest& request, const Standstill& standstill);
  void end_hold_if_due(const Standstill& standstill);
  bool draws_hold(const std::pair<std::string, bool>& site);
  std::optional<ProgramStep> stall(const Standstill& standstill);
  ProgramStep send(const HeldRequest& request);
  Sender& sender(ConnectionName name);
  void demote(ConnectionName name) { sender(name).priority = --lowest_priority_; }

  RandomSource random_;
  std::uint64_t seed_;
  Style style_;
  ScheduleShape earlier_;
  ScheduleShape shape_;

  std::map<ConnectionName, Sender> senders_;
  std::int64_t lowest_priority_ = 0;
  std::set<std::uint64_t> change_steps_;
  std::optional<ConnectionName> last_;
  std::uint32_t streak_ = 0;  // How often the last sender has gone in a row while others were held.

  std::optional<Hold> hold_;
  std::int64_t hold_left_ms_ = 0;
  std::map<std::uint32_t, std::deque<std::string>> recent_keys_;  // By client.

  std::multiset<std::uint64_t> crash_steps_;
  std::int64_t stall_left_ms_ = 0;
  std::uint64_t stall_step_ = 0;
  std::map<std::string, ConnectionName> first_users_;  // By key.
};

}  // namespace redlin::programs
