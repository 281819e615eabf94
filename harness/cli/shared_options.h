// The options that several subcommands share, as values. Each throws std::exception for a bad one.
#pragma once

#include <string>

#include "checker/redis/history_check.h"
#include "harness/cli/arguments.h"
#include "harness/report/allow.h"
#include "harness/targets/target.h"

namespace redlin::scenario {
struct Bounds;
}  // namespace redlin::scenario

namespace redlin::cli {

CheckOptions check_options(const Arguments& arguments);
TargetOptions target_options(const Arguments& arguments);
// For a proxy, which needs a socket: the engine runs as `redlin serve`.
TargetOptions served_target(const Arguments& arguments);
// --seed, or a random one.
std::uint64_t chosen_seed(const Arguments& arguments);
// The same arguments, with the baseline in the place of the target.
Arguments baseline_arguments(Arguments arguments);
scenario::Bounds scenario_bounds(const Arguments& arguments);
AllowList allow_list(const Arguments& arguments);
std::string out_folder(const Arguments& arguments);

}  // namespace redlin::cli
