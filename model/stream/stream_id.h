// The IDs of stream entries, and how commands spell them.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace redlin::model {

// The milliseconds are the upper half, and the sequence number the lower. So the next ID is one more.
using StreamId = __uint128_t;

inline constexpr std::uint64_t sequence_max = std::numeric_limits<std::uint64_t>::max();
inline constexpr StreamId stream_id_max = ~StreamId{0};

constexpr StreamId stream_id(std::uint64_t ms, std::uint64_t sequence) {
  return (StreamId{ms} << 64U) | sequence;
}
constexpr std::uint64_t ms_of(StreamId id) { return static_cast<std::uint64_t>(id >> 64U); }
constexpr std::uint64_t sequence_of(StreamId id) { return static_cast<std::uint64_t>(id); }

std::string format_id(StreamId id);

// "5-1", or "5" with the given sequence number.
std::optional<StreamId> parse_id(std::string_view text, std::uint64_t missing_sequence = 0);
// The same, or "-" for the least ID and "+" for the greatest.
std::optional<StreamId> parse_id_or_extreme(std::string_view text, std::uint64_t missing_sequence = 0);
// The first and the last ID of a range. "(" before an ID leaves it out.
std::optional<StreamId> parse_range_start(std::string_view text);
std::optional<StreamId> parse_range_end(std::string_view text);
// Only as format_id() writes it.
std::optional<StreamId> parse_shown_id(std::string_view text);

}  // namespace redlin::model
