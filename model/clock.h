// What a step knows of the time. A server reads its clock in whole milliseconds, at some instant between the
// call and the return, so "now" is a window, which narrows as the step finds keys alive or dead.
#pragma once

#include <cstdint>

#include "model/choices.h"
#include "model/key_state.h"
#include "model/step.h"

namespace redlin::model {

// Added to both ends of an interval, beyond rounding it outwards to whole milliseconds.
inline constexpr std::int64_t clock_slack_ms = 1;
// How far a server's wall clock may be from the one that the history names. Only EXPIREAT and its like care.
inline constexpr std::int64_t wall_clock_slack_ms = 1000;

// The window of every sum, or difference, of a member of each. Both saturate.
TimeWindow operator+(TimeWindow left, TimeWindow right);
TimeWindow operator-(TimeWindow left, TimeWindow right);
// The members of both: none if earliest_ms is past latest_ms.
TimeWindow common(TimeWindow left, TimeWindow right);
// Whether a member of `left` is less than one of `right`.
Tristate may_be_less(TimeWindow left, TimeWindow right);
constexpr TimeWindow exactly(std::int64_t ms) { return {ms, ms}; }

class Clock {
 public:
  Clock(const StepEnvironment& environment, Choices& choices);

  // The instant that decides which keys are dead.
  [[nodiscard]] TimeWindow now() const { return now_; }
  // What a fresh look at the clock may show, at any later point of the step.
  [[nodiscard]] TimeWindow later() const { return {now_.earliest_ms, end_ms_}; }
  // The Unix time at which the history's clock read zero.
  [[nodiscard]] TimeWindow epoch() const;

  // Whether now is past the deadline.
  [[nodiscard]] Tristate is_past(TimeWindow deadline) const { return may_be_less(deadline, now_); }
  // Narrows now to the instants of which that is true, or false.
  void learn(TimeWindow deadline, bool is_past);
  // Decides it, and learns that.
  bool has_passed(TimeWindow deadline);
  // Decides whether a member of `left` is less than one of `right`.
  bool is_less(TimeWindow left, TimeWindow right);

  void move_on() { now_ = later(); }

 private:
  const StepEnvironment* environment_;
  Choices* choices_;
  TimeWindow now_;
  std::int64_t end_ms_;
};

}  // namespace redlin::model
