// Reads the values of options. Each function throws std::invalid_argument, naming the option.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/runner/fault_plan.h"
#include "harness/runner/input_list.h"

namespace redlin::cli {

// Decimal digits only.
std::uint64_t parse_count(std::string_view option, std::string_view text, std::uint64_t least,
                          std::uint64_t most);

// "500ms", "10s", "1.5m", "2h", or a number of seconds.
std::chrono::nanoseconds parse_duration(std::string_view option, std::string_view text);

// "512M", "4G", "4GiB", or a number of bytes.
std::uint64_t parse_bytes(std::string_view option, std::string_view text);

// The position of `text` among `names`, in any letter case.
std::size_t parse_choice(std::string_view option, std::string_view text,
                         std::span<const std::string_view> names);

// "I/N", or nothing. 0/N is N/N, so that indices may run from 0 or from 1.
Shard parse_shard(std::string_view text);

// "cut,kill,pause", any of them, "none", or nothing.
FaultPlan parse_faults(std::string_view text);

// Lists of commands and features, such as "expiry,LMPOP". Returns each once, as coverage_name() spells it.
std::vector<std::string> parse_coverage_names(std::string_view option, std::span<const std::string> lists);

}  // namespace redlin::cli
