// The ID of a stream's entry: a time in milliseconds, and a sequence number within it.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>

namespace redlin::impl {

struct EntryId {
  static constexpr std::uint64_t part_max = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t ms = 0;
  std::uint64_t sequence = 0;

  auto operator<=>(const EntryId&) const = default;

  // Empty past either end.
  [[nodiscard]] std::optional<EntryId> next() const {
    if (sequence < part_max) return EntryId{ms, sequence + 1};
    return ms < part_max ? std::optional(EntryId{ms + 1, 0}) : std::nullopt;
  }
  [[nodiscard]] std::optional<EntryId> previous() const {
    if (sequence > 0) return EntryId{ms, sequence - 1};
    return ms > 0 ? std::optional(EntryId{ms - 1, part_max}) : std::nullopt;
  }
};

inline constexpr EntryId zero_id;  // No entry has it.
inline constexpr EntryId greatest_id{EntryId::part_max, EntryId::part_max};

// Both ends are included.
struct EntryIdRange {
  EntryId first = zero_id;
  EntryId last = greatest_id;
};

}  // namespace redlin::impl
