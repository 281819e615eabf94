#include "histories/format/time_units.h"

#include <algorithm>
#include <span>

namespace redlin {
namespace {

// Calls `visit` on both ends of each operation and event. An end may be never_ns.
template <class AnyHistory, class Visit>
void for_each_interval(AnyHistory& history, Visit visit) {
  for (auto& operation : history.operations) visit(operation.call_ns, operation.return_ns);
  for (auto& event : history.events) {
    if (event.kind != Event::Kind::note || event.time_ns != 0) visit(event.time_ns, event.end_ns);
  }
}

bool holds_only_dates(const History& history, const TimestampUnit& unit) {
  constexpr std::int64_t year_2010_ns = 1'262'304'000'000'000'000;
  constexpr std::int64_t year_2100_ns = 4'102'444'800'000'000'000;
  const std::int64_t earliest = year_2010_ns / unit.ns;
  const std::int64_t latest = year_2100_ns / unit.ns;
  bool all = true;
  for_each_interval(history, [&](std::int64_t start, std::int64_t end) {
    all = all && start >= earliest && start <= latest && (end <= latest || end == never_ns);
  });
  return all;
}

}  // namespace

void widen_to_whole_ticks(History& history, std::int64_t unit_ns) {
  if (unit_ns == 1) return;
  std::int64_t tick_ns = unit_ns;
  for_each_interval(history, [&](std::int64_t start_ns, std::int64_t end_ns) {
    while (start_ns % tick_ns != 0 || (end_ns != never_ns && end_ns % tick_ns != 0)) tick_ns /= 10;
  });
  for_each_interval(history, [&](std::int64_t /*start_ns*/, std::int64_t& end_ns) {
    if (end_ns < never_ns - tick_ns) end_ns += tick_ns - 1;
  });
}

const TimestampUnit* suspected_time_unit(const History& history) {
  // A clock whose zero is not 1970 shows no dates.
  if (!history.header.time_unit_assumed || history.header.epoch_ns.value_or(0) != 0) return nullptr;
  for (const TimestampUnit& unit : std::span(time_units).subspan(1)) {
    // Nanoseconds since a machine started can look like dates too, but then every reply would be very slow.
    const auto takes_a_second_at_most = [&](const Operation& operation) {
      return !operation.lost && operation.return_ns - operation.call_ns <= time_units.back().ns / unit.ns;
    };
    if (holds_only_dates(history, unit) && std::ranges::any_of(history.operations, takes_a_second_at_most))
      return &unit;
  }
  return nullptr;
}

void reinterpret_times(History& history, const TimestampUnit& unit) {
  for_each_interval(history, [&](std::int64_t& start, std::int64_t& end) {
    start *= unit.ns;
    if (end != never_ns) end *= unit.ns;
  });
  widen_to_whole_ticks(history, unit.ns);
  history.header.time_unit_assumed = false;
}

}  // namespace redlin
