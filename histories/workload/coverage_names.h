// The names that --require and --skip take: commands, the names of probes, and whole features.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "histories/workload/capabilities.h"

namespace redlin {

// A group of commands. Its lists hold names as Capabilities::lacks spells them.
struct Feature {
  std::string name;
  std::vector<std::string> members;   // To skip it is to skip these.
  std::vector<std::string> needs;     // It is missing if one of these is,
  std::vector<std::string> evidence;  // or if all of these are. A run that sends one has exercised it.
  bool is_common = true;              // Nearly every target has it, so a pass without it must say so.
};

std::span<const Feature> all_features();
const Feature* find_feature(std::string_view name);

// Takes any letter case and spacing. Throws std::invalid_argument, with advice, for an unknown name.
std::string coverage_name(std::string_view text);

// The functions below take names as coverage_name() returns them.

// Whether generated rounds can exercise it on some target. INFO, for one, can only be skipped.
bool is_testable(std::string_view name);

// Has the target lack a command, or all that make up a feature.
void add_lacking(Capabilities& capabilities, const std::string& name, const Lack& lack);

// `capabilities` with these names lacked, as the user wants. Throws std::invalid_argument for one that every
// run needs.
Capabilities with_skipped(Capabilities capabilities, std::span<const std::string> names);

// Nothing if a run on this target can test it.
std::optional<Lack> why_untested(const Capabilities& capabilities, std::string_view name);

}  // namespace redlin
