// The edits of OrderRepair that change the clock reading of a step.
#include <algorithm>
#include <numeric>

#include "checker/redis/clock/order_repair.h"

namespace redlin {

// The gap of the step at `position` as a function of the suspect's reading. A gap further into a reply that
// does not depend on its own reading counts as closed, since each stored time in it needs an edit of its own.
GapAtReading OrderRepair::gap_if_retimed(std::size_t suspect, std::size_t position) {
  const ReplyGap old = order_.steps()[position].gap;
  // Many readings leave the same values, as all within one millisecond may.
  std::vector<std::pair<TrialStep::Touches, ReplyGap>> known{{order_.steps()[suspect].touches, old}};
  const auto gap_at = [this, position, old](std::size_t end) {
    const TrialStep& step = order_.steps()[position];
    if (end != position) return end > position ? ReplyGap() : ReplyGap::unmeasured();
    return !step.reads_clock && step.gap.is_past(old) ? ReplyGap() : step.gap;
  };
  return [this, suspect, position, known, gap_at](std::int64_t reading_us) mutable {
    ReplyGap gap = ReplyGap::unmeasured();
    or_take_back([&] {
      order_.retime(suspect, reading_us, pushes_);
      if (!order_.advance_to(suspect + 1) || suspect == position) {
        gap = gap_at(order_.cursor());
        return false;
      }
      const TrialStep::Touches touches = order_.steps()[suspect].touches;
      if (const auto same = std::ranges::find(known, touches, &decltype(known)::value_type::first);
          same != known.end()) {
        gap = same->second;
        return false;
      }
      gap = gap_at(order_.look_ahead_to(position + 1));
      if (gap.is_closed()) {
        order_.advance_to(position + 1);
        gap = gap_at(order_.cursor());
      }
      known.emplace_back(touches, gap);
      return false;
    });
    return gap;
  };
}

bool OrderRepair::try_retiming(std::size_t position, std::size_t rounds) {
  return std::ranges::any_of(suspects_.of(position, rounds),
                             [&](std::size_t suspect) { return try_retiming_one(suspect, position); });
}

bool OrderRepair::try_retiming_one(std::size_t suspect, std::size_t position) {
  if (is_out_of_work() || !order_.steps()[suspect].reads_clock) return false;
  const std::int64_t old_us = order_.steps()[suspect].reading_us;
  const GapAtReading gap_at = gap_if_retimed(suspect, position);
  auto reading_us =
      find_reading({old_us, order_.steps()[position].gap}, order_.readings_for(suspect), gap_at);
  if (!reading_us) return false;
  // The true reading lies somewhere beyond the nearest that fits. Taking the middle halves the later repairs.
  const ClockRange interval = order_.interval_of(suspect);
  const std::int64_t end_us = *reading_us > old_us ? std::max(*reading_us, interval.latest_us)
                                                   : std::min(*reading_us, interval.earliest_us);
  if (const auto middle_us = std::midpoint(*reading_us, end_us); gap_at(middle_us).is_closed())
    reading_us = middle_us;
  suspects_.note_guilty(suspect, position);
  // If the step is still wrong further into its reply, that is a repair of its own.
  order_.retime(suspect, *reading_us, pushes_);
  order_.advance_to(position + 1);
  return true;
}

// A read among concurrent stores of the time may have seen any of them, with a reading that is not known yet.
bool OrderRepair::try_other_last_writer(std::size_t position) {
  if (order_.steps()[position].reads_clock) return false;
  const std::size_t end = std::min(order_.steps().size(), position + move_distance_max);
  for (std::size_t from = position - std::min(position, move_distance_max); from < end; ++from) {
    const std::size_t to = from < position ? position - 1 : position;
    const auto retime_last = [&] {
      order_.move(from, to);
      return !order_.advance_to(to + 2) && order_.cursor() == to + 1 && try_retiming_one(to, to + 1);
    };
    if (from != to && order_.may_move(from, to) && or_take_back(retime_last)) return true;
  }
  return false;
}

// The step has tried its readings in place. One may still fit if earlier steps make way for it.
bool OrderRepair::try_own_reading(std::size_t position) {
  const TrialStep& step = order_.steps()[position];
  if (!step.reads_clock || step.is_retimed) return false;
  const ClockRange earlier{order_.readings_for(position).earliest_us, step.reading_us};
  const auto reading_us =
      find_reading({step.reading_us, step.gap}, earlier, gap_if_retimed(position, position));
  return reading_us && or_take_back([&] {
           order_.retime(position, *reading_us, pushes_);
           return order_.advance_to(position + 1);
         });
}

// A reading towards `end_us` at which the step leaves other values or stops fitting. It is the nearest such
// if the script rounds its time, and else the end.
std::optional<std::int64_t> OrderRepair::other_reading_of(std::size_t position, std::int64_t end_us) {
  const TrialStep before = order_.steps()[position];
  const auto changes_at = [&](std::int64_t reading_us) {
    const std::size_t mark = order_.mark();
    order_.retime(position, reading_us, pushes_);
    const bool changes =
        !order_.advance_to(position + 1) || order_.steps()[position].touches != before.touches;
    order_.take_back(mark);
    return changes ? ReplyGap() : ReplyGap::unmeasured();
  };
  if (!changes_at(end_us).is_closed()) return std::nullopt;
  const bool rounds =
      !changes_at(before.reading_us + 1).is_closed() || !changes_at(before.reading_us - 1).is_closed();
  return rounds ? nearest_fit(before.reading_us, end_us, changes_at) : end_us;
}

// Changes a suspect's reading, and repairs what that breaks: often the suspect itself, whose reply rested on
// a still earlier wrong reading.
bool OrderRepair::try_retiming_in_chain(Target target) {
  const std::size_t position = target.position;
  const ReplyGap old = order_.steps()[position].gap;
  for (const std::size_t suspect : suspects_.of(position, few_rounds)) {
    const ClockRange range = order_.readings_for(suspect);
    for (const std::int64_t end_us : {range.latest_us, range.earliest_us}) {
      const auto retime = [&] {
        const auto reading_us = other_reading_of(suspect, end_us);
        if (!reading_us) return false;
        order_.retime(suspect, *reading_us, pushes_);
        const bool may_help = order_.look_ahead_to(position + 1) != position ||
                              order_.steps()[position].gap.is_nearer_than(old);
        return may_help && reach(position + 1, target.depth - 1);
      };
      if (or_take_back(retime)) return true;
    }
  }
  return false;
}

// A reply with all the digits of a fraction shows how an earlier reading was rounded, which changes from one
// microsecond to the next.
bool OrderRepair::try_nearby_readings(std::size_t position) {
  constexpr std::int64_t tries_max = 2048;
  constexpr std::int64_t refusals_max = 12;
  for (const std::size_t suspect : suspects_.of(position, many_rounds)) {
    const ClockRange range = order_.readings_for(suspect);
    const std::int64_t old_us = order_.steps()[suspect].reading_us;
    // A suspect whose own reply shows its reading refuses every other.
    bool may_change = false;
    for (std::int64_t tried = 1; tried <= (may_change ? tries_max : refusals_max) && !is_out_of_work();
         ++tried) {
      const std::int64_t reading_us = old_us + (tried % 2 == 1 ? (tried + 1) / 2 : -tried / 2);
      const auto retime = [&] {
        order_.retime(suspect, reading_us, pushes_);
        may_change |= order_.advance_to(suspect + 1);
        return order_.advance_to(position + 1);
      };
      if (reading_us < range.earliest_us || reading_us > range.latest_us || !or_take_back(retime)) continue;
      suspects_.note_guilty(suspect, position);
      return true;
    }
  }
  return false;
}

std::optional<ClockRange> OrderRepair::helpful_shifts(ClockRange allowed) {
  order_.advance_to(order_.steps().size());
  const std::size_t position = order_.cursor();
  auto suspects = suspects_.of(position, 1);
  suspects.insert(suspects.begin(), position);
  for (const std::size_t suspect : suspects) {
    const GapAtReading gap_at = gap_if_retimed(suspect, position);
    const ClockRange own = order_.readings_for(suspect);
    const ClockRange wide{own.earliest_us + allowed.earliest_us, own.latest_us + allowed.latest_us};
    const auto fits_us =
        find_reading({order_.steps()[suspect].reading_us, order_.steps()[position].gap}, wide, gap_at);
    if (!fits_us) continue;
    const auto edge_towards = [&](std::int64_t end_us) { return nearest_fit(end_us, *fits_us, gap_at); };
    return ClockRange{std::max(allowed.earliest_us, edge_towards(wide.earliest_us) - own.latest_us),
                      std::min(allowed.latest_us, edge_towards(wide.latest_us) - own.earliest_us)};
  }
  return std::nullopt;
}

}  // namespace redlin
