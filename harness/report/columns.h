// An explanation as text: one column for each client, with time running down.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/color.h>

#include "harness/report/output.h"
#include "redlin/timeline.h"

namespace redlin {

// Shows the evidence and the culprit. A bracket joins an operation's call to its return where another
// operation starts between them. Empty for a timeline with neither.
std::string to_columns(const checker::Timeline& timeline, const TerminalStyle& style);

// Breaks printable text into lines of at most `width` characters, at spaces where it can.
std::vector<std::string> wrap_text(std::string_view text, std::size_t width);

std::string paint(std::string_view text, fmt::text_style colour, const TerminalStyle& style);

}  // namespace redlin
