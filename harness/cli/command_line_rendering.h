// Builds the shell commands that redlin prints for the user to paste. They hold no password.
#pragma once

#include <string>
#include <string_view>

#include "harness/cli/arguments.h"
#include "harness/report/shell_command.h"
#include "harness/targets/target.h"

namespace redlin::cli {

// " --name value", or nothing for an empty value.
std::string render_option(std::string_view name, std::string_view value);

// The options that bound a scenario.
std::string render_bounds(const Arguments& arguments);
std::string render_baseline(const Arguments& arguments);

// A `redlin replay` with the same target and dialect.
ReplayCommand replay_command_for(const Arguments& arguments);

// Two lines: what is left, and the redis-cli command that removes it.
std::string render_leftover_keys(const LeftoverKeys& leftovers, const TlsOptions& tls);

}  // namespace redlin::cli
