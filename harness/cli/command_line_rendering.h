// The options that were given, spelt again for the commands that a report prints. They hold no password.
#pragma once

#include <string>
#include <string_view>

#include "harness/cli/arguments.h"
#include "harness/report/shell_command.h"

namespace redlin::cli {

// " --name value", or nothing for an empty value.
std::string render_option(std::string_view name, std::string_view value);

// Those of a scenario.
std::string render_bounds(const Arguments& arguments);

// Its arguments name the same target and dialect.
ReplayCommand replay_command_for(const Arguments& arguments);

}  // namespace redlin::cli
