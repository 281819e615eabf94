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

TimeWindow operator+(TimeWindow left, TimeWindow right) {
  return {saturating_sum(left.earliest_ms, right.earliest_ms),
          saturating_sum(left.latest_ms, right.latest_ms)};
}

TimeWindow operator-(TimeWindow left, TimeWindow right) {
  return left + TimeWindow{-right.latest_ms, -right.earliest_ms};
}

TimeWindow common(TimeWindow left, TimeWindow right) {
  return {std::max(left.earliest_ms, right.earliest_ms), std::min(left.latest_ms, right.latest_ms)};
}

Tristate may_be_less(TimeWindow left, TimeWindow right) {
  if (left.latest_ms < right.earliest_ms) return Tristate::yes;
  return left.earliest_ms >= right.latest_ms ? Tristate::no : Tristate::either;
}

Clock::Clock(const StepEnvironment& environment, Choices& choices)
    : environment_(&environment),
      choices_(&choices),
      now_{floor_ms(environment.call_ns) - (environment.clock_is_exact ? 0 : clock_slack_ms),
           floor_ms(environment.return_ns) + (environment.clock_is_exact ? 0 : 1 + clock_slack_ms)},
      end_ms_(now_.latest_ms) {}

TimeWindow Clock::epoch() const {
  if (environment_->epoch_ns) {
    const std::int64_t slack_ms = environment_->clock_is_exact ? 0 : wall_clock_slack_ms;
    return exactly(floor_ms(*environment_->epoch_ns)) + TimeWindow{-slack_ms, slack_ms};
  }
  // All that is known is that the call was made between the years 2010 and 2090.
  constexpr TimeWindow plausible_unix_ms{1'262'304'000'000, 3'786'912'000'000};
  return plausible_unix_ms - exactly(floor_ms(environment_->call_ns));
}

bool Clock::is_less(TimeWindow left, TimeWindow right) {
  const Tristate known = may_be_less(left, right);
  return known == Tristate::either ? choices_->pick(2) == 1 : known == Tristate::yes;
}

void Clock::learn(TimeWindow deadline, bool is_past) {
  if (is_past) {
    now_.earliest_ms = std::max(now_.earliest_ms, deadline.earliest_ms + 1);
  } else {
    now_.latest_ms = std::min(now_.latest_ms, deadline.latest_ms);
  }
}

bool Clock::has_passed(TimeWindow deadline) {
  const bool passed = is_less(deadline, now_);
  learn(deadline, passed);
  return passed;
}

}  // namespace redlin::model
