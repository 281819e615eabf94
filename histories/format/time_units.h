// Times that a file gives in another unit than nanoseconds.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "histories/format/history.h"

namespace redlin {

struct TimestampUnit {
  std::string_view word;  // As "time_unit" spells it.
  std::string_view name;
  std::int64_t ns = 1;
};
inline constexpr auto time_units = std::to_array<TimestampUnit>({{"ns", "nanoseconds", 1},
                                                                 {"us", "microseconds", 1'000},
                                                                 {"ms", "milliseconds", 1'000'000},
                                                                 {"s", "seconds", 1'000'000'000}});

// A clock that shows t may be anywhere before its next tick, so this moves the end of each interval there.
// The tick is the unit, or the finest decimal place of it that any time in the history uses.
void widen_to_whole_ticks(History& history, std::int64_t unit_ns);

// For a file that names no unit: the coarser one in which all its times are Unix dates from 2010 to 2100, or
// null.
const TimestampUnit* suspected_time_unit(const History& history);

// Reads the times again in the unit that suspected_time_unit() gave.
void reinterpret_times(History& history, const TimestampUnit& unit);

}  // namespace redlin
