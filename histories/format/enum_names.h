// How history files spell enumerators, each list in the order of its enum.
#pragma once

#include <array>
#include <string_view>

namespace redlin::enum_names {

inline constexpr std::string_view format = "redlin-history";
inline constexpr int version_max = 2;

inline constexpr auto durabilities = std::to_array<std::string_view>({"acknowledged", "snapshot"});
inline constexpr auto events =
    std::to_array<std::string_view>({"restart", "cut", "pause", "note", "gap", "sync", "move"});
inline constexpr auto null_shapes =
    std::to_array<std::string_view>({"string", "array", "resp3", "unrecorded"});
// A plain reply and a boolean need no tag.
inline constexpr auto reply_types = std::to_array<std::string_view>(
    {"", "", "double", "big_number", "verbatim", "map", "set", "push", "several"});
inline constexpr auto cuts =
    std::to_array<std::string_view>({"none", "mid-command", "before-reply", "after-reply"});
inline constexpr auto faults = std::to_array<std::string_view>({"kill", "pause", "move"});

}  // namespace redlin::enum_names
