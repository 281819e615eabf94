// Which stalls matter to code that reads the date. There are too many to explore each, so they are compared
// by what the code does afterwards: its trace. Two stalls count as alike if their traces differ only in
// numbers that move with the clock, such as a timestamp or a time left. A range of stalls that are alike is
// explored at its two ends.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace redlin::scenario {

struct StallSearch {
  std::function<std::string(std::int64_t stall_ms)> trace_after;
  std::int64_t unix_ms = 0;  // Before the stall.
  std::int64_t stall_ms_max = 0;
  // Lengths to try besides a fixed series. They find a narrow range between two that are alike.
  std::set<std::int64_t> hints_ms;
  bool wants_all = true;  // False saves time once there can be no proof.
};

struct StallLengths {
  std::set<std::int64_t> lengths_ms;
  bool is_complete = true;  // False if there were too many ranges, and these are the ends of a few.
};

inline constexpr std::size_t stall_ranges_max = 16;

StallLengths find_stall_lengths(const StallSearch& search);

// Adds each number in the text, as milliseconds and as seconds.
void add_lengths_in(std::string_view text, std::set<std::int64_t>& lengths_ms);

}  // namespace redlin::scenario
