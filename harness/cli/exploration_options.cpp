#include "harness/cli/exploration_options.h"

#include <unistd.h>

#include <fmt/core.h>

#include "harness/cli/value_parsers.h"
#include "harness/client/interrupt.h"
#include "harness/report/progress_line.h"
#include "harness/report/wording.h"

namespace redlin::cli {

scenario::ExplorationLimits exploration_limits(const Arguments& arguments) {
  scenario::ExplorationLimits budget{.cancel = &interrupt_flag()};
  if (!arguments.time.empty()) budget.time = parse_duration("--time", arguments.time);
  if (!arguments.memory.empty()) budget.memory_bytes = parse_bytes("--memory", arguments.memory);
  return budget;
}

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

}  // namespace redlin::cli
