// How far a reply of the model is from the recorded one, and a search for the clock reading that closes the
// gap.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#include "protocol/reply.h"

namespace redlin {

struct ReplyGap {
  static constexpr std::uint32_t closed = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t place = closed;  // Of the first element that differs, with nested arrays flattened.
  double given = 0;              // The model's number there, if it has one.
  double distance = 0;           // The recorded number less that one. Infinite if they are not both numbers.
  std::array<std::size_t, 2> texts{};  // Hashes of the strings there, or of their name. Zero for none.

  [[nodiscard]] bool is_closed() const { return place == closed; }
  [[nodiscard]] bool is_past(const ReplyGap& old) const {
    return place > old.place && place != unmeasured().place;
  }
  [[nodiscard]] bool is_nearer_than(const ReplyGap& old) const {
    // One wrong name in place of another may be progress too.
    return is_past(old) ||
           (place == old.place && (std::abs(distance) < std::abs(old.distance) || texts != old.texts));
  }
  // For a step that gave no reply to compare.
  static ReplyGap unmeasured() { return {closed - 1, 0, std::numeric_limits<double>::infinity()}; }
};

// In strings that differ, it compares the numbers that stand where they first do.
ReplyGap gap_between(const Reply& given, const Reply& recorded);

struct ClockRange {
  std::int64_t earliest_us = 0;
  std::int64_t latest_us = 0;
};

struct ReadingProbe {
  std::int64_t reading_us = 0;
  ReplyGap gap;
};

using GapAtReading = std::function<ReplyGap(std::int64_t reading_us)>;

// Moves a reading that closes the gap towards one that does not, to about where it stops closing it.
std::int64_t nearest_fit(std::int64_t misses_us, std::int64_t fits_us, const GapAtReading& gap_at);

// A reading in the range that closes the gap, near to `start`, which does not. It assumes that no reading
// closes it between two that miss in the same way, so it may overlook one.
std::optional<std::int64_t> find_reading(const ReadingProbe& start, ClockRange range,
                                         const GapAtReading& gap_at);

}  // namespace redlin
