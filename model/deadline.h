// Times as a history shows them: only to within a window.
#pragma once

#include <cstdint>

namespace redlin::model {

// Some millisecond of the history's clock, between two bounds that it may equal.
struct TimeWindow {
  std::int64_t earliest_ms = 0;
  std::int64_t latest_ms = 0;
  bool operator==(const TimeWindow&) const = default;
};

// The last millisecond of the life of a key, or of a hash's field.
struct Deadline {
  TimeWindow window;
  std::int64_t unix_ms = 0;  // What PEXPIRETIME answers, or 0 while that is not known exactly.
  bool operator==(const Deadline&) const = default;
};

}  // namespace redlin::model
