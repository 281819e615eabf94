#include "checker/redis/surveys/key_outlook.h"

#include <algorithm>

#include "model/clock.h"

namespace redlin {
namespace {

constexpr KeyOutlook no_key{.may_be_absent = true};
constexpr KeyOutlook lasting_key{false, true, {checker::never, checker::never}};
constexpr KeyOutlook expired_key{false, true, {TimeRange::always, TimeRange::always}};
constexpr KeyOutlook any_key{true, true, {}};

std::int64_t saturating_ns(std::int64_t ms) {
  constexpr std::int64_t ms_ns = 1'000'000;
  return ms > checker::never / ms_ns      ? checker::never
         : ms < TimeRange::always / ms_ns ? TimeRange::always
                                          : ms * ms_ns;
}

class PhaseWriter {
 public:
  explicit PhaseWriter(std::vector<PresencePhase>& phases) : phases_(phases) {}

  // While no step on the key is open.
  void add_quiet(TimeRange time, const KeyOutlook& outlook) {
    if (time.from_ns > time.to_ns) return;
    if (!outlook.may_be_held) return add(time.from_ns, Presence::absent);
    if (outlook.may_be_absent) return add(time.from_ns, Presence::in_doubt);
    const TimeRange expiry = outlook.expiry;
    if (time.from_ns < expiry.from_ns) add(time.from_ns, Presence::alive);
    if (expiry.from_ns != checker::never && expiry.overlaps(time))
      add(std::max(time.from_ns, expiry.from_ns), Presence::in_doubt);
    if (time.to_ns > expiry.to_ns) add(std::max(time.from_ns, expiry.to_ns + 1), Presence::expired);
  }

  // A step that may find the key expired may take effect at any time of its period.
  void add_busy(TimeRange time, TimeRange period, KeyOutlook outlook) {
    if (outlook.expiry.from_ns != checker::never && outlook.expiry.overlaps(period)) outlook.expiry = {};
    add_quiet(time, outlook);
  }

 private:
  void add(std::int64_t from_ns, Presence presence) {
    if (presence != (phases_.empty() ? Presence::absent : phases_.back().presence))
      phases_.push_back({from_ns, presence});
  }

  std::vector<PresencePhase>& phases_;
};

}  // namespace

std::vector<BusyPeriod> busy_periods(std::span<const KeyEvent> events) {
  std::vector<BusyPeriod> periods;
  while (!events.empty()) {
    TimeRange time = events.front().time;
    std::size_t count = 1;
    for (; count < events.size() && events[count].time.from_ns <= time.to_ns; ++count)
      time = time.joined(events[count].time);
    periods.push_back({events.first(count), time});
    events = events.subspan(count);
  }
  return periods;
}

void KeyOutlook::operator|=(const KeyOutlook& other) {
  may_be_absent |= other.may_be_absent;
  may_be_held |= other.may_be_held;
  expiry = expiry.joined(other.expiry);
}

bool KeyOutlook::is_vague() const {
  return may_be_held &&
         (may_be_absent || (expiry.to_ns == checker::never && expiry.from_ns != checker::never));
}

KeyOutlook OutlookRules::expiring_in(model::TimeWindow deadline) const {
  // The inverse of the rounding and the slack of model::Clock.
  const auto ms = deadline + model::TimeWindow{-model::clock_slack_ms, model::clock_slack_ms + 1};
  return {false, true, widened({saturating_ns(ms.earliest_ms), saturating_ns(ms.latest_ms)})};
}

KeyOutlook OutlookRules::of_state(const model::KeyState& key_state) const {
  if (!key_state.value) return key_state.lingers ? expired_key : no_key;
  KeyOutlook outlook = key_state.deadline ? expiring_in(key_state.deadline->window) : lasting_key;
  // A hash may go at any time after its last field has expired.
  if (const auto* fields = key_state.expiring_fields(); fields != nullptr && fields->all_have_deadlines()) {
    const auto from_ns =
        fields->empty() ? TimeRange::always : expiring_in(fields->last_window()).expiry.from_ns;
    outlook.expiry.from_ns = std::min(outlook.expiry.from_ns, from_ns);
  }
  return outlook;
}

// What a write leaves, if it finds one of the states `before`.
KeyOutlook OutlookRules::left_by(const KeyEvent& write, const KeyOutlook& before, TimeRange period) const {
  const bool may_find_expired =
      before.may_be_held && before.expiry.from_ns != checker::never && before.expiry.from_ns <= period.to_ns;
  const bool may_find_alive = before.may_be_held && before.expiry.to_ns >= period.from_ns;
  KeyOutlook left;
  switch (write.effect.kind) {
    case WriteEffect::Kind::keeps:
      return before;
    case WriteEffect::Kind::removes:
      return no_key;
    case WriteEffect::Kind::ends:
      if (may_find_expired) left = expired_key;
      left.may_be_absent = may_find_alive || before.may_be_absent;
      return left;
    case WriteEffect::Kind::stores: {
      if (write.effect.life_ms == 0) return lasting_key;
      model::Choices unused;
      const auto now =
          model::Clock({.call_ns = write.time.from_ns, .return_ns = write.time.to_ns}, unused).now();
      left = expiring_in(now + model::exactly(write.effect.life_ms));
      left.may_be_absent =
          write.effect.keeps_value && now.latest_ms - now.earliest_ms >= write.effect.life_ms;
      return left;
    }
    case WriteEffect::Kind::extends:
      if (may_find_alive) left = {false, true, before.expiry};
      if (may_find_expired || before.may_be_absent) left |= lasting_key;
      return left;
    case WriteEffect::Kind::unknown:
      break;
  }
  return any_key;
}

PeriodOutlook OutlookRules::of_period(const BusyPeriod& period, const KeyOutlook& before) const {
  PeriodOutlook outlook{period.time, before, period.time.to_ns, {}, {}};
  std::optional<std::int64_t> last_call_ns;
  // Some writes depend on what they find, which may be what another of them left. Two passes reach every
  // state, and a single write needs only the state before it.
  for (std::size_t pass = 0; pass < 2 && period.events.size() > 1; ++pass) {
    for (const KeyEvent& event : period.events) outlook.during |= left_by(event, outlook.during, period.time);
  }
  for (const KeyEvent& event : period.events) {
    if (event.effect.kind != WriteEffect::Kind::keeps) last_call_ns = event.time.from_ns;
  }
  if (!last_call_ns) return {period.time, before, period.time.to_ns, before, before};
  for (const KeyEvent& event : period.events) {
    if (event.effect.kind == WriteEffect::Kind::keeps) continue;
    const KeyOutlook left = left_by(event, outlook.during, period.time);
    outlook.written_ns = std::min(outlook.written_ns, event.time.to_ns);
    outlook.once_written |= left;
    // A write that ends before another starts cannot be the last.
    if (event.time.to_ns >= *last_call_ns) outlook.after |= left;
  }
  outlook.during |= outlook.once_written;
  return outlook;
}

void find_phases(std::span<const PeriodOutlook> periods, std::vector<PresencePhase>& phases) {
  phases.clear();
  PhaseWriter writer(phases);
  for (std::size_t i = 0; i < periods.size(); ++i) {
    const auto& [time, during, written_ns, once_written, after] = periods[i];
    writer.add_busy({time.from_ns, written_ns}, time, during);
    if (written_ns < time.to_ns) writer.add_busy({written_ns + 1, time.to_ns}, time, once_written);
    if (time.to_ns == checker::never) break;
    writer.add_quiet(
        {time.to_ns + 1, i + 1 < periods.size() ? periods[i + 1].time.from_ns - 1 : checker::never}, after);
  }
}

}  // namespace redlin
