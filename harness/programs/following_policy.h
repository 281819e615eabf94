// Follows a schedule as far as the programs allow, and then switches as seldom as it can.
#pragma once

#include <set>

#include "harness/programs/scheduling_policy.h"

namespace redlin::programs {

class FollowingPolicy final : public SchedulingPolicy {
 public:
  explicit FollowingPolicy(ProgramSchedule schedule = {}) : schedule_(std::move(schedule)) {}

  std::optional<ProgramStep> next(const Standstill& standstill) override;
  [[nodiscard]] std::optional<std::uint64_t> seed() const override { return schedule_.seed; }

  // How many steps at its start found the very request that they name.
  [[nodiscard]] std::size_t steps_followed() const { return first_missed_.value_or(position_); }

 private:
  [[nodiscard]] const HeldRequest* stand_in(const ProgramStep& step, const Standstill& standstill) const;
  [[nodiscard]] bool may_still_come(const ProgramStep& step, const Standstill& standstill);
  std::optional<ProgramStep> without_switching(const Standstill& standstill);
  ProgramStep take(const HeldRequest& request, const ProgramStep& step);

  ProgramSchedule schedule_;
  std::size_t position_ = 0;
  std::optional<std::size_t> first_missed_;
  std::optional<std::int64_t> awaited_since_ns_;
  std::set<ConnectionName> absent_;  // Those that were waited for in vain.
  ConnectionName last_;
};

}  // namespace redlin::programs
