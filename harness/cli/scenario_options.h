// The options that `explore` and `run --scenario` share.
#pragma once

#include <string>

#include "harness/cli/arguments.h"
#include "harness/scenario/world.h"

namespace redlin::cli {

scenario::Bounds scenario_bounds(const Arguments& arguments);

// Those that were given, for a shell.
std::string spell_bounds(const Arguments& arguments);

}  // namespace redlin::cli
