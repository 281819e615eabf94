#include <unistd.h>

#include <fmt/core.h>

#include "harness/cli/command_line_rendering.h"
#include "harness/cli/exit_handling.h"
#include "harness/cli/shared_options.h"
#include "harness/cli/value_parsers.h"
#include "harness/client/interrupt.h"
#include "harness/report/progress_line.h"
#include "harness/report/wording.h"
#include "harness/runner/scenario/exploration_report.h"
#include "harness/runner/scenario/run_scenario.h"

namespace redlin::cli {
namespace {

// In a log, where no line can be rewritten, progress is an occasional line of its own.
scenario::Exploration explore_with_progress(scenario::TransitionSystem& system,
                                            const scenario::ExplorationLimits& budget) {
  constexpr std::chrono::seconds log_interval{5};
  const ProgressLine line;
  auto logged = std::chrono::steady_clock::now();
  return explore(system, budget, [&](const scenario::ExplorationProgress& progress) {
    const auto text =
        fmt::format("exploring: {} states, {} steps deep", with_commas(progress.states), progress.depth);
    line.show(text);
    if (isatty(STDERR_FILENO) != 0 || std::chrono::steady_clock::now() < logged + log_interval) return;
    logged = std::chrono::steady_clock::now();
    fmt::print(stderr, "{}\n", text);
  });
}

}  // namespace

int explore_command(const Arguments& arguments) {
  const auto started = std::chrono::steady_clock::now();
  scenario::ExplorationLimits budget{.cancel = &interrupt_flag()};
  if (!arguments.time.empty()) budget.time = parse_duration("--time", arguments.time);
  if (!arguments.memory.empty()) budget.memory_bytes = parse_bytes("--memory", arguments.memory);
  const AllowList allow = allow_list(arguments);
  catch_interrupts();
  scenario::TransitionSystem system(scenario::ScenarioFile(arguments.scenario), scenario_bounds(arguments));
  const auto exploration = explore_with_progress(system, budget);
  Report report = report_of(system, exploration, out_folder(arguments));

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
