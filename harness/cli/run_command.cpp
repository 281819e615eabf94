#include <boost/algorithm/string/join.hpp>

#include "harness/cli/command_line_rendering.h"
#include "harness/cli/exit_handling.h"
#include "harness/cli/shared_options.h"
#include "harness/cli/value_parsers.h"
#include "harness/client/interrupt.h"
#include "harness/runner/coverage.h"
#include "harness/runner/generated_rounds.h"
#include "harness/runner/scenario/run_scenario.h"
#include "histories/workload/workload.h"

namespace redlin::cli {
namespace {

// Rounds are small, so one that takes longer than this will not be decided at all.
constexpr std::chrono::seconds round_check_time{5};

RunOptions run_options(const Arguments& arguments) {
  RunOptions options{.shard = parse_shard(arguments.shard),
                     .keep_going = arguments.keep_going,
                     .allow = allow_list(arguments),
                     .check = check_options(arguments),
                     .out_folder = out_folder(arguments),
                     .replay_command = replay_command_for(arguments)};
  options.seed = chosen_seed(arguments);
  if (!arguments.rounds.empty()) {
    options.rounds = parse_count("--rounds", arguments.rounds, 1, INT64_MAX);
    options.time = std::chrono::hours(24 * 365);
  }
  if (!arguments.time.empty()) options.time = parse_duration("--time", arguments.time);
  if (!arguments.shrink_time.empty()) {
    options.shrink_budget =
        std::chrono::ceil<std::chrono::milliseconds>(parse_duration("--shrink-time", arguments.shrink_time));
  }
  options.patience = target_options(arguments).patience;
  options.check.search.time = round_check_time;
  options.check.search.cancel = &interrupt_flag();
  return options;
}

GenerationOptions generation_options(const Arguments& arguments) {
  GenerationOptions options{.faults = parse_faults(arguments.faults)};
  std::vector<std::string_view> names;
  for (const WorkloadName& workload : workload_names()) names.push_back(workload.name);
  if (!arguments.workload.empty())
    options.workload = names[parse_choice("--workload", arguments.workload, names)];
  if (!arguments.clients.empty()) options.clients = parse_count("--clients", arguments.clients, 1, 256);
  return options;
}

// The baseline is reached as the target is, with its password, TLS options and limits.
std::unique_ptr<Target> open_baseline(const Arguments& arguments) {
  if (arguments.baseline.empty()) return nullptr;
  try {
    return open_target(target_options(baseline_arguments(arguments)));
  } catch (const TargetError& error) {
    throw TargetError(std::string("the baseline: ") + error.what());
  }
}

void refuse_misplaced_options(const Arguments& arguments) {
  if (!arguments.scenario.empty() && !arguments.baseline.empty())
    throw std::invalid_argument("a scenario takes no --baseline");
  if (arguments.scenario.empty() && !arguments.script_folders.empty())
    throw std::invalid_argument("--scripts needs --scenario");
  if (arguments.scenario.empty() && !render_bounds(arguments).empty())
    throw std::invalid_argument("--crashes, --commands and --stall need --scenario or --client");
  if (!arguments.scenario.empty() && !(arguments.clients + arguments.workload + arguments.faults).empty())
    throw std::invalid_argument(
        "a scenario takes no --clients, --workload or --faults; its faults are --crashes");
  if (!arguments.scenario.empty() && (!arguments.replicas.empty() || !arguments.spawn_replicas.empty()))
    throw std::invalid_argument("a scenario tests no replicas");
  if (!arguments.scenario.empty() && !arguments.require.empty())
    throw std::invalid_argument("a scenario takes no --require, as it chooses its own commands");
}

std::string rerun_command(const Arguments& arguments, const RunOptions& options) {
  return options.replay_command.program + " run" + options.replay_command.arguments +
         render_option("--seed", std::to_string(options.seed)) + render_option("--time", arguments.time) +
         render_option("--rounds", arguments.rounds) + render_option("--clients", arguments.clients) +
         render_option("--workload", arguments.workload) + render_option("--faults", arguments.faults) +
         render_option("--scenario", arguments.scenario) + render_bounds(arguments) +
         render_option("--require", boost::join(arguments.require, ",")) + render_baseline(arguments) +
         render_option("--shard", arguments.shard) + render_option("--allow", arguments.allow) +
         render_option("--shrink-time", arguments.shrink_time) +
         render_option("--algorithm", arguments.algorithm) + render_option("--memory", arguments.memory) +
         (arguments.keep_going ? " --keep-going" : "");
}

}  // namespace

int run_command(const Arguments& arguments) {
  if (arguments.names_programs()) return programs_command(arguments);
  refuse_misplaced_options(arguments);
  const RunOptions options = run_options(arguments);
  const GenerationOptions generation = generation_options(arguments);
  std::vector<std::string> required = parse_coverage_names("--require", arguments.require);
  catch_interrupts();
  std::unique_ptr<Target> target = open_target(target_options(arguments));
  std::unique_ptr<Target> baseline = open_baseline(arguments);
  RunCoverage coverage(target->info().capabilities, std::move(required));
  Report report;
  if (arguments.scenario.empty()) {
    const RoundSource rounds = generated_rounds(*target, generation, options.seed, baseline.get());
    report = run_rounds(*target, coverage.observe(rounds), options, baseline.get());
    if (baseline) add_lost_features(target->info().capabilities, baseline->info().capabilities, report);
    coverage.add_to(report);
  } else {
    report = scenario::run_scenario(scenario::ScenarioFile(arguments.scenario, arguments.script_folders),
                                    scenario_bounds(arguments), *target, options);
  }
  // Remove the keys and stop the server first, as printing to a closed pipe ends the process.
  target.reset();
  baseline.reset();
  report.rerun = rerun_command(arguments, options);
  return conclude(report, options.allow, arguments);
}

}  // namespace redlin::cli
