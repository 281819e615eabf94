#include "harness/cli/value_parsers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "histories/workload/coverage_names.h"
#include "protocol/text.h"

namespace redlin::cli {
namespace {

struct Unit {
  std::string suffix;
  double size = 0;
};

[[noreturn]] void refuse_value(std::string_view option, std::string_view text, std::string_view wanted) {
  throw std::invalid_argument(fmt::format("{} takes {}, not {}", option, wanted, show_bytes(text, 60)));
}

double parse_quantity(std::string_view option, std::string_view text, std::span<const Unit> units,
                      double most, std::string_view wanted) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string suffix = to_lower({end, text.end()});
  const auto unit = std::ranges::find(units, suffix, &Unit::suffix);
  const bool in_range = unit != units.end() && number >= 0 && number * unit->size <= most;
  if (error != std::errc() || !in_range) refuse_value(option, text, wanted);
  return number * unit->size;
}

}  // namespace

std::uint64_t parse_count(std::string_view option, std::string_view text, std::uint64_t least,
                          std::uint64_t most) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < least || count > most) {
    refuse_value(option, text, fmt::format("a whole number from {} to {}", least, most));
  }
  return count;
}

std::chrono::nanoseconds parse_duration(std::string_view option, std::string_view text) {
  const std::vector<Unit> units{{"", 1e9},   {"ms", 1e6},   {"s", 1e9},
                                {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
  const double duration_ns = parse_quantity(option, text, units, 1e17, "a time such as 500ms, 10s, 5m or 2h");
  return std::chrono::nanoseconds(static_cast<std::int64_t>(duration_ns));
}

std::uint64_t parse_bytes(std::string_view option, std::string_view text) {
  std::vector<Unit> units{{"", 1}, {"b", 1}};
  for (double size = 1; const std::string prefix : {"k", "m", "g", "t"}) {
    size *= 1024;
    for (const char* ending : {"", "b", "ib"}) units.push_back({prefix + ending, size});
  }
  return static_cast<std::uint64_t>(parse_quantity(option, text, units, 0x1p60, "a size such as 512M or 4G"));
}

std::size_t parse_choice(std::string_view option, std::string_view text,
                         std::span<const std::string_view> names) {
  const auto found = std::find(names.begin(), names.end(), to_lower(text));
  if (found == names.end()) refuse_value(option, text, fmt::format("one of {}", fmt::join(names, ", ")));
  return found - names.begin();
}

Shard parse_shard(std::string_view text) {
  if (text.empty()) return {};
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) refuse_value("--shard", text, "I/N, such as 2/4");
  const std::uint64_t count = parse_count("--shard's N", text.substr(slash + 1), 1, 100'000);
  return {(parse_count("--shard's I", text.substr(0, slash), 0, count) + count - 1) % count, count};
}

FaultPlan parse_faults(std::string_view text) {
  static constexpr std::array<std::string_view, 5> names{"cut", "kill", "pause", "move", "none"};
  if (text.empty()) return {};
  FaultPlan plan{.cuts = Frequency::never};
  std::vector<std::string> words;
  for (const std::string& word : boost::split(words, text, [](char c) { return c == ','; })) {
    const std::string_view name = names[parse_choice("--faults", boost::trim_copy(word), names)];
    if (name == "cut") plan.cuts = Frequency::often;
    plan.kills |= name == "kill";
    plan.pauses |= name == "pause";
    plan.moves |= name == "move";
  }
  return plan;
}

std::vector<std::string> parse_coverage_names(std::string_view option, std::span<const std::string> lists) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    std::vector<std::string> items;
    boost::split(items, list, [](char letter) { return letter == ','; });
    for (const std::string& item : items) {
      try {
        std::string name = coverage_name(item);
        if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
      } catch (const std::invalid_argument& error) {
        throw std::invalid_argument(fmt::format("{}: {}", option, error.what()));
      }
    }
  }
  return names;
}

}  // namespace redlin::cli
