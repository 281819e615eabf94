
#include <fmt/core.h>

#include "harness/cli/command_line_rendering.h"
#include "harness/cli/exit_handling.h"
#include "harness/cli/exploration_options.h"
#include "harness/cli/shared_options.h"
#include "harness/client/interrupt.h"
#include "harness/runner/scenario/exploration_report.h"
#include "harness/runner/scenario/run_scenario.h"

namespace redlin::cli {

int explore_command(const Arguments& arguments) {
  if (arguments.names_programs()) return programs_command(arguments);
  if (arguments.scenario.empty()) throw std::invalid_argument("explore needs a scenario file, or a --client");
  if (!(arguments.clients + arguments.patience).empty())
    throw std::invalid_argument("--clients and --patience need a --client");
  const auto started = std::chrono::steady_clock::now();
  const scenario::ExplorationLimits budget = exploration_limits(arguments);
  const AllowList allow = allow_list(arguments);
  catch_interrupts();
  auto interpreter = std::make_unique<scenario::Interpreter>(
      scenario::ScenarioFile(arguments.scenario, arguments.script_folders));
  const scenario::ScenarioFile& source = interpreter->source();
  scenario::TransitionSystem system(std::move(interpreter), scenario_bounds(arguments));
  const auto exploration = explore_with_progress(system, budget);
  Report report = report_of(system, exploration, source, out_folder(arguments));

  const auto program = shell_word(arguments.program);
  const auto words = shell_word(arguments.scenario) + render_bounds(arguments);
  report.rerun =
      fmt::format("{} explore {}{}", program, words, render_option("--dialect", arguments.dialect));
  if (exploration.failure) {
    auto& replay = report.anomalies.front().replay = fmt::format("{} run --scenario {}", program, words);
    const auto stall_ms = waits_ms(*exploration.failure);
    if (arguments.stall.empty() && stall_ms > scenario::failure_horizon_ms)
      replay += fmt::format(" --stall {}ms", stall_ms);
    if (const Anomaly& found = report.anomalies.front(); allow.allows(found.kind, found.commands))
      report.count_undecided(
          "the exploration ended at an allowed anomaly, so other interleavings may fail otherwise");
  }
  report.interrupted = interrupted();
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  return conclude(report, allow, arguments);
}

}  // namespace redlin::cli
