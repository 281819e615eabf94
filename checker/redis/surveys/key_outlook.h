// Follows whether one key exists through the steps that use it, without choosing an order for them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "checker/redis/surveys/presence_index.h"
#include "checker/redis/surveys/write_effect.h"

namespace redlin {

// One step's use of one key.
struct KeyEvent {
  TimeRange time;
  checker::OperationId step = 0;
  WriteEffect effect;
  bool is_flush = false;
};

// A *busy period* is a longest run of a key's events in which some event is always open.
struct BusyPeriod {
  std::span<const KeyEvent> events;  // By call.
  TimeRange time;
};
std::vector<BusyPeriod> busy_periods(std::span<const KeyEvent> events);

// Bounds the states that a key may be in.
struct KeyOutlook {
  bool may_be_absent = false;
  bool may_be_held = false;  // It has a value, or has expired and may not have been removed.
  // If it is held, it is alive before this range and expired after it.
  TimeRange expiry{checker::never, TimeRange::always};

  void operator|=(const KeyOutlook& other);
  // Whether a survey could depend on the order for the rest of the history.
  [[nodiscard]] bool is_vague() const;
};

struct PeriodOutlook {
  TimeRange time;
  KeyOutlook during;            // Includes the states before and after.
  std::int64_t written_ns = 0;  // After this time, one of the period's writes has taken effect,
  KeyOutlook once_written;      // and this holds in place of `during`.
  KeyOutlook after;
};

class OutlookRules {
 public:
  // `readers` are the steps that may find a key expired without naming it. It must outlive this object.
  explicit OutlookRules(const AscendingRanges& readers) : readers_(readers) {}

  [[nodiscard]] KeyOutlook of_state(const model::KeyState& key_state) const;
  // What the effects of the period's events alone show.
  [[nodiscard]] PeriodOutlook of_period(const BusyPeriod& period, const KeyOutlook& before) const;
  // Every time at which a step that takes effect in this range may seem to, as the model lets a step find a
  // key expired at any time between its call and its return.
  [[nodiscard]] TimeRange widened(TimeRange range) const { return readers_.widened(range); }

 private:
  [[nodiscard]] KeyOutlook expiring_in(model::TimeWindow deadline) const;
  [[nodiscard]] KeyOutlook left_by(const KeyEvent& write, const KeyOutlook& before, TimeRange period) const;

  const AscendingRanges& readers_;
};

// Replaces `phases` with those of a key that starts absent.
void find_phases(std::span<const PeriodOutlook> periods, std::vector<PresencePhase>& phases);

}  // namespace redlin
