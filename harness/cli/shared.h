// What several subcommands do alike: their common options, the commands that they print, and their ending.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/cli/arguments.h"
#include "harness/report/allow.h"
#include "harness/run/inputs.h"
#include "harness/target/target.h"

namespace redlin::cli {

CheckOptions check_options(const Arguments& arguments);
TargetOptions target_options(const Arguments& arguments);
AllowList allow_list(const Arguments& arguments);
std::string out_folder(const Arguments& arguments);

// " --name value" for a shell, or nothing for an empty value.
std::string spell_option(std::string_view name, std::string_view value);

// Its arguments name the same target and dialect, and hold no password.
ReplayCommand replay_command_for(const Arguments& arguments);

// Prints the report, writes its files if it is no pass or --out was given, and returns the exit code.
int conclude(Report& report, std::string_view mode, const AllowList& allow, const Arguments& arguments);

}  // namespace redlin::cli
