#include "harness/programs/following_policy.h"

namespace redlin::programs {

std::optional<ProgramStep> FollowingPolicy::next(const Standstill& standstill) {
  while (position_ < schedule_.steps.size()) {
    const ProgramStep& step = schedule_.steps[position_];
    if (!step.is_request()) return schedule_.steps[position_++];
    const HeldRequest* own = standstill.find(step.sender);
    if (own != nullptr && name_in_schedule(own->command) == step.command_name) return take(*own, step);
    if (own == nullptr && may_still_come(step, standstill)) return std::nullopt;
    first_missed_ = first_missed_.value_or(position_);
    if (const HeldRequest* other = stand_in(step, standstill)) return take(*other, step);
    absent_.insert(step.sender);
    awaited_since_ns_.reset();
    ++position_;
  }
  return without_switching(standstill);
}

// A pool may give a thread another connection this time, and a fixed program sends other commands.
const HeldRequest* FollowingPolicy::stand_in(const ProgramStep& step, const Standstill& standstill) const {
  for (const HeldRequest& request : standstill.held) {
    if (request.sender.client == step.sender.client && name_in_schedule(request.command) == step.command_name)
      return &request;
  }
  return standstill.find(step.sender);
}

// It may wait for a timer. Or it may wait for one of the held requests, so these are not held for ever.
bool FollowingPolicy::may_still_come(const ProgramStep& step, const Standstill& standstill) {
  if (!standstill.is_running[step.sender.client]) return false;
  if (standstill.held.empty()) return true;
  awaited_since_ns_ = awaited_since_ns_.value_or(standstill.now_ns);
  return !absent_.contains(step.sender) && standstill.now_ns - *awaited_since_ns_ < hold_ns_max * 5 / 4;
}

ProgramStep FollowingPolicy::take(const HeldRequest& request, const ProgramStep& step) {
  ++position_;
  awaited_since_ns_.reset();
  absent_.erase(request.sender);
  last_ = request.sender;
  ProgramStep taken = step_for(request, step.kind);
  taken.outcome = step.outcome;
  return taken;
}

std::optional<ProgramStep> FollowingPolicy::without_switching(const Standstill& standstill) {
  if (standstill.held.empty()) return std::nullopt;
  const HeldRequest* chosen = standstill.find(last_);
  const HeldRequest& oldest = *std::ranges::min_element(standstill.held, {}, &HeldRequest::since_ns);
  // The last sender may be polling for what a held request will do.
  if (chosen == nullptr || standstill.now_ns - oldest.since_ns > 2 * hold_ns_max) chosen = &oldest;
  last_ = chosen->sender;
  return step_for(*chosen);
}

}  // namespace redlin::programs
