#include <unistd.h>

#include <fmt/core.h>

#include "harness/cli/scenario_options.h"
#include "harness/cli/shared.h"
#include "harness/cli/values.h"
#include "harness/interrupt.h"
#include "harness/progress.h"
#include "harness/report/wording.h"
#include "harness/scenario/findings.h"
#include "harness/scenario/rounds.h"

namespace redlin::cli {
namespace {

// In a log, where no line can be rewritten, progress is an occasional line of its own.
scenario::Exploration explore_with_progress(scenario::World& world, const scenario::Budget& budget) {
  constexpr std::chrono::seconds log_interval{5};
  const ProgressLine line;
  auto logged = std::chrono::steady_clock::now();
  return explore(world, budget, [&](const scenario::Progress& progress) {
    const auto text =
        fmt::format("exploring: {} states, {} steps deep", with_commas(progress.states), progress.depth);
    line.show(text);
    if (isatty(STDERR_FILENO) != 0 || std::chrono::steady_clock::now() < logged + log_interval) return;
    logged = std::chrono::steady_clock::now();
    fmt::print(stderr, "{}\n", text);
  });
}

}  // namespace

scenario::Bounds scenario_bounds(const Arguments& arguments) {
  scenario::Bounds bounds;
  if (const auto* dialect = check_options(arguments).dialect) bounds.dialect = dialect;
  if (!arguments.crashes.empty()) bounds.crashes = parse_count("--crashes", arguments.crashes, 0, 100);
  if (!arguments.commands.empty())
    bounds.requests_max = parse_count("--commands", arguments.commands, 1, 10'000);
  if (!arguments.stall.empty()) {
    bounds.horizon_ms =
        std::chrono::floor<std::chrono::milliseconds>(parse_duration("--stall", arguments.stall)).count();
  }
  return bounds;
}

std::string spell_bounds(const Arguments& arguments) {
  return spell_option("--crashes", arguments.crashes) + spell_option("--commands", arguments.commands) +
         spell_option("--stall", arguments.stall);
}

int explore_command(const Arguments& arguments) {
  const auto started = std::chrono::steady_clock::now();
  scenario::Budget budget;
  if (!arguments.time.empty()) budget.time = parse_duration("--time", arguments.time);
  if (!arguments.memory.empty()) budget.memory_bytes = parse_bytes("--memory", arguments.memory);
  const AllowList allow = allow_list(arguments);
  catch_interrupts();
  scenario::World world(arguments.scenario, scenario_bounds(arguments));
  const auto exploration = explore_with_progress(world, budget);
  Report report = report_of(world, exploration, out_folder(arguments));

  const auto program = shell_word(arguments.program);
  const auto words = shell_word(arguments.scenario) + spell_bounds(arguments);
  report.rerun = fmt::format("{} explore {}{}", program, words, spell_option("--dialect", arguments.dialect));
  if (exploration.failure) {
    auto& replay = report.anomalies.front().replay = fmt::format("{} run --scenario {}", program, words);
    const auto stall_ms = waits_ms(*exploration.failure);
    if (arguments.stall.empty() && stall_ms > scenario::failure_horizon_ms)
      replay += fmt::format(" --stall {}ms", stall_ms);
  }
  report.interrupted = interrupted();
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  return conclude(report, "explore", allow, arguments);
}

}  // namespace redlin::cli
