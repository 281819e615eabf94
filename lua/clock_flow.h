// Follows the reply of TIME forward through a script, to prove that the script does nothing with it but
// compute arguments of commands.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lua/name_templates.h"

namespace redlin::lua {

enum class ClockForm : std::uint8_t {
  reply,   // The table that TIME gives.
  number,  // Or a string that spells one. The clock cannot decide whether it is NaN.
  text,
};

// The arguments of redis.call and redis.pcall that these calls of TIME can reach. Nothing if they may affect
// anything else, such as a branch, an error or the script's reply.
std::optional<std::map<const Expression*, ClockForm>> arguments_from_clock(
    const SourceTree& syntax, const NameTemplates& names, const std::vector<const Expression*>& calls);

}  // namespace redlin::lua
