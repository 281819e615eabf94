// Which edits are tried in what order, and those that move steps. Those that change readings are in
// reading_repair.cpp.
#include "checker/redis/clock/order_repair.h"

#include <algorithm>
#include <random>

#include "model/clock.h"

namespace redlin {
namespace {

// The widest is that of deadlines, which are also rounded outwards to a millisecond.
constexpr std::array<std::int64_t, 3> slacks_us{0, 400, (model::clock_slack_ms + 1) * 1000};
// What each step adds to the credits, in runs of the model.
constexpr std::array<std::int64_t, 2> earnings{1, 4};
// What one kind of edit may take. Most repairs of a limiter take a tenth of it.
constexpr std::uint64_t usual_work = 5000;
constexpr std::size_t usual_depth = 3;

bool gives_up() { return false; }

}  // namespace

// A reading outside its interval is surely not the true one, and the error may grow from step to step. So a
// bounded share of the work goes into doing with less slack than the model allows.
bool OrderRepair::advance() {
  const std::size_t position = order_.cursor();
  std::ranges::transform(credits_, earnings, credits_.begin(), std::plus());
  const auto has_credit = [&](std::size_t level) {
    return level >= credits_.size() || credits_.at(level) >= 0;
  };
  std::size_t level = 0;
  while (!has_credit(level)) ++level;
  order_.set_slack(slacks_us.at(level));
  if (order_.advance_to(position + 1) || try_deferring(position)) return true;
  // Only a step that reads the clock can tell whether earlier readings are in order.
  pushes_ = order_.steps()[position].reads_clock;
  for (; level < slacks_us.size(); ++level) {
    order_.set_slack(slacks_us.at(level));
    const std::uint64_t work_before = order_.work();
    const bool repaired =
        order_.advance_to(position + 1) ||
        (has_credit(level) && try_usual_edits(position, level == 0 ? usual_work : 2 * usual_work));
    if (level < credits_.size()) credits_.at(level) -= static_cast<std::int64_t>(order_.work() - work_before);
    if (repaired) return true;
  }
  const auto long_chain = [&] {
    return within(4 * usual_work, [&] { return repair({position, 2 * usual_depth}); });
  };
  return within(4 * usual_work, [&] { return try_afresh(position); }) || the_other_way(long_chain) ||
         long_chain() || within(8 * usual_work, [&] { return try_retiming(position, SIZE_MAX); });
}

// Pushes readings where it would not, and the reverse.
bool OrderRepair::the_other_way(const Attempt& attempt) {
  pushes_ = !pushes_;
  const bool succeeded = attempt();
  pushes_ = !pushes_;
  return succeeded;
}

bool OrderRepair::try_usual_edits(std::size_t position, std::uint64_t work) {
  const auto retimes_the_other_way = [&] {
    return the_other_way([&] { return try_retiming(position, few_rounds); });
  };
  if (order_.steps()[position].is_off_by_rounding &&
      within(12 * usual_work, [&] { return try_nearby_readings(position); }))
    return true;
  return within(work, [&] { return repair({position, 0}); }) || within(work / 2, retimes_the_other_way) ||
         within(work, [&] { return try_retiming(position, many_rounds); }) ||
         within(work, [&] { return repair({position, usual_depth}); });
}

bool OrderRepair::within(std::uint64_t work, const Attempt& attempt) {
  const std::uint64_t outer = std::exchange(work_end_, std::min(work_end_, order_.work() + work));
  const bool succeeded = or_take_back(attempt);
  work_end_ = outer;
  return succeeded;
}

bool OrderRepair::or_take_back(const Attempt& attempt) {
  const std::size_t mark = order_.mark();
  if (!is_out_of_work() && attempt()) return true;
  order_.take_back(mark);
  return false;
}

// The cheapest edits come first, and those that break nothing before those that do.
bool OrderRepair::repair(Target target) {
  const std::size_t position = target.position;
  // Where an edit has many steps to run again, the work would end before the chains are tried.
  if (target.depth > usual_depth && (try_deferring(position) || try_retiming_in_chain(target))) return true;
  const auto advances = [&](std::size_t /*place*/) { return order_.advance_to(position + 1); };
  const auto retimes_there = [&](std::size_t place) {
    return !order_.advance_to(place + 1) && order_.cursor() == place && try_retiming(place, 1) &&
           advances(place);
  };
  const auto retimes_deferred = [&] {
    return order_.cursor() != position && try_retiming(order_.cursor(), few_rounds);
  };
  if (try_deferring(position) || try_earlier_places(position, advances) ||
      try_retiming(position, few_rounds) || try_own_reading(position) || try_other_last_writer(position) ||
      or_take_back([&] { return try_others_first(position, false, retimes_deferred); }) ||
      within(usual_work / 10, [&] { return try_others_first(position, true, gives_up); }) ||
      try_delaying_others({position, 0}) || try_earlier_places(position, retimes_there) ||
      try_lost_steps(position))
    return true;
  if (target.depth == 0) return false;
  return try_retiming_in_chain(target) ||
         try_earlier_places(position,
                            [&](std::size_t /*place*/) { return reach(position + 1, target.depth - 1); }) ||
         try_delaying_others(target);
}

// Advances, and repairs each step that stops it.
bool OrderRepair::reach(std::size_t goal, std::size_t depth) {
  while (!order_.advance_to(goal)) {
    if (is_out_of_work() || !repair({order_.cursor(), depth})) return false;
  }
  return true;
}

// A step that fits at its likely reading is a better guess for the next than one that needs another.
bool OrderRepair::try_deferring(std::size_t position) {
  const auto defer = [&] { return try_others_first(position, false, gives_up); };
  const std::int64_t slack_us = order_.set_slack(TrialOrder::keeps_readings);
  const bool repaired = or_take_back(defer);
  order_.set_slack(slack_us);
  return repaired || or_take_back(defer);
}

// Lets later steps that fit go first, until the one at this position fits too. Where none is left, it ends
// with `otherwise`, and then tries other steps first if it `backtracks`.
bool OrderRepair::try_others_first(std::size_t position, bool backtracks, const Attempt& otherwise) {
  const std::size_t end = std::min(order_.steps().size(), position + move_distance_max);
  for (std::size_t later = position + 1; later < end; ++later) {
    bool is_last_try = false;
    const auto pull = [&] {
      order_.move(later, position);
      if (!order_.advance_to(position + 1)) return false;
      is_last_try = !backtracks || order_.steps()[position].changes_nothing();
      return order_.advance_to(position + 2) || try_others_first(position + 1, backtracks, otherwise);
    };
    if (order_.may_move(later, position) && or_take_back(pull)) return true;
    if (is_last_try) return false;
  }
  return !order_.advance_to(position + 1) && otherwise();
}

bool OrderRepair::try_earlier_places(std::size_t position, const std::function<bool(std::size_t)>& then) {
  for (std::size_t distance = 1; distance <= std::min(position, move_distance_max); ++distance) {
    const std::size_t place = position - distance;
    if (!order_.may_move(position, place)) break;
    if (or_take_back([&] {
          order_.move(position, place);
          return then(place);
        }))
      return true;
  }
  return false;
}

// Moves an earlier write nearer to the target, or just past it.
bool OrderRepair::try_delaying_others(Target target) {
  const std::size_t position = target.position;
  for (std::size_t distance = 1; distance <= std::min(position, move_distance_max); ++distance) {
    const std::size_t from = position - distance;
    for (std::size_t to = from + 1;
         to <= position && order_.steps()[from].writes && order_.may_move(from, to); ++to) {
      const auto delay = [&] {
        order_.move(from, to);
        return target.depth == 0 ? order_.advance_to(position + 1) : reach(position + 1, target.depth - 1);
      };
      if (or_take_back(delay)) return true;
    }
  }
  return false;
}

// A lost step starts out with no effect. It may have had one when it was sent, or just before the target.
bool OrderRepair::try_lost_steps(std::size_t position) {
  for (std::size_t lost = position; lost-- > 0 && !is_out_of_work();) {
    if (!order_.span(lost).lost) continue;
    for (const std::size_t to : {lost, position - 1}) {
      const auto toggle = [&] {
        order_.move(lost, to);
        order_.toggle_effect(to);
        return order_.advance_to(position + 1);
      };
      if (order_.may_move(lost, to) && or_take_back(toggle)) return true;
    }
  }
  return false;
}

// Where the server or a client stalled, many steps have long intervals, and no few edits may do. So it
// guesses anew for all the steps around the position: when in their intervals they ran, and in what order.
bool OrderRepair::try_afresh(std::size_t position) {
  std::minstd_rand random(order_.steps()[position].id);
  constexpr std::size_t tries_max = 48;
  for (std::size_t tried = 0; tried < tries_max && !is_out_of_work(); ++tried) {
    const std::size_t first = position - std::min(position, std::size_t{12} << (tried / 6 % 4));
    const std::size_t end = std::min(order_.steps().size(), position + (move_distance_max / 2));
    const auto guess_and_repair = [&] {
      for (std::size_t at = first; at < end; ++at) {
        const ClockRange interval = order_.interval_of(at);
        // In turn: each by itself, and all that stalled at their start, in the middle or at their end.
        const bool has_stalled = interval.latest_us - interval.earliest_us > 1000;
        const std::size_t shared_percent = has_stalled ? tried % 6 * 25 : 50;
        const auto percent = static_cast<std::int64_t>(tried % 2 == 0 ? shared_percent : random() % 101);
        const std::int64_t reading_us =
            interval.earliest_us + ((interval.latest_us - interval.earliest_us) * percent / 100);
        std::size_t place = at;
        for (; place > first && order_.steps()[place - 1].reading_us > reading_us &&
               order_.may_move(place, place - 1);
             --place)
          order_.move(place, place - 1);
        order_.guess(place, reading_us);
      }
      return reach(std::min(end, position + (move_distance_max / 4)), 0);
    };
    if (within(usual_work / 5, guess_and_repair)) return true;
  }
  return false;
}

}  // namespace redlin
