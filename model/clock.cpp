#include "model/clock.h"

#include <algorithm>
#include <limits>

namespace redlin::model {
namespace {

std::int64_t saturating_sum(std::int64_t left, std::int64_t right) {
  constexpr std::int64_t limit = std::numeric_limits<std::int64_t>::max();
  std::int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) return right > 0 ? limit : -limit;
  return std::max(sum, -limit);
}

std::int64_t floor_ms(std::int64_t ns) {
  constexpr std::int64_t ns_per_ms = 1'000'000;
  return (ns / ns_per_ms) - (ns % ns_per_ms < 0 ? 1 : 0);
}

}  // namespace

Window operator+(Window left, Window right) {
  return {saturating_sum(left.earliest_ms, right.earliest_ms),
          saturating_sum(left.latest_ms, right.latest_ms)};
}

Window operator-(Window left, Window right) { return left + Window{-right.latest_ms, -right.earliest_ms}; }

Window common(Window left, Window right) {
  return {std::max(left.earliest_ms, right.earliest_ms), std::min(left.latest_ms, right.latest_ms)};
}

Clock::Clock(const Situation& situation, Choices& choices)
    : situation_(&situation),
      choices_(&choices),
      now_{floor_ms(situation.call_ns) - (situation.clock_is_exact ? 0 : clock_slack_ms),
           floor_ms(situation.return_ns) + (situation.clock_is_exact ? 0 : 1 + clock_slack_ms)},
      end_ms_(now_.latest_ms) {}

Window Clock::epoch() const {
  if (situation_->epoch_ns) {
    const std::int64_t slack_ms = situation_->clock_is_exact ? 0 : wall_clock_slack_ms;
    return exactly(floor_ms(*situation_->epoch_ns)) + Window{-slack_ms, slack_ms};
  }
  // All that is known is that the call was made between the years 2010 and 2090.
  constexpr Window plausible_unix_ms{1'262'304'000'000, 3'786'912'000'000};
  return plausible_unix_ms - exactly(floor_ms(situation_->call_ns));
}

bool Clock::is_less(Window left, Window right) {
  if (left.latest_ms < right.earliest_ms) return true;
  if (left.earliest_ms >= right.latest_ms) return false;
  return choices_->pick(2) == 1;
}

bool Clock::has_passed(Window deadline) {
  const bool passed = is_less(deadline, now_);
  if (passed) {
    now_.earliest_ms = std::max(now_.earliest_ms, deadline.earliest_ms + 1);
  } else {
    now_.latest_ms = std::min(now_.latest_ms, deadline.latest_ms);
  }
  return passed;
}

}  // namespace redlin::model
