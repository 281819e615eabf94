// `run` and `explore` with --client.
#include <fmt/core.h>

#include "harness/cli/command_line_rendering.h"
#include "harness/cli/exit_handling.h"
#include "harness/cli/exploration_options.h"
#include "harness/cli/shared_options.h"
#include "harness/cli/value_parsers.h"
#include "harness/client/interrupt.h"
#include "harness/client/socket.h"
#include "harness/programs/explore_programs.h"

namespace redlin::cli {
namespace {

using namespace std::chrono_literals;

void refuse_options_of_others(const Arguments& arguments) {
  const std::initializer_list<std::pair<const char*, bool>> options{
      {"a scenario", !arguments.scenario.empty()},
      {"--scripts", !arguments.script_folders.empty()},
      {"replicas", !arguments.replicas.empty() || !arguments.spawn_replicas.empty()},
      {"--spawn-cluster", !arguments.spawn_cluster.empty()},
      {"--workload", !arguments.workload.empty()},
      {"--faults", !arguments.faults.empty()},
      {"--baseline", !arguments.baseline.empty()},
      {"--require", !arguments.require.empty()},
      {"--skip", !arguments.skip.empty()},
      {"--shard", !arguments.shard.empty()},
      {"--schedule", !arguments.schedule.empty()},
      {"--keep-going", arguments.keep_going},
      {"--hash-tag", arguments.hash_tag},
      {"--commands", !arguments.commands.empty() && arguments.subcommand == "run"}};
  for (const auto& [name, is_given] : options) {
    if (is_given) throw std::invalid_argument(fmt::format("--client cannot go with {}", name));
  }
}

programs::ProgramSet program_set(const Arguments& arguments) {
  std::vector<std::string> commands = arguments.client_commands;
  if (!arguments.clients.empty()) {
    const auto count = parse_count("--clients", arguments.clients, 1, scenario::tasks_max);
    if (commands.size() > 1 && count != commands.size())
      throw std::invalid_argument(
          "--clients starts copies of a single --client; repeat --client for each program");
    commands.resize(count, commands.front());
  }
  if (commands.size() > scenario::tasks_max)
    throw std::invalid_argument(fmt::format("there may be at most {} clients", scenario::tasks_max));
  programs::ProgramSet set;
  set.setup.shell_command = arguments.setup;
  set.check.shell_command = arguments.check;
  for (std::string& command : commands)
    set.clients.push_back({std::to_string(set.clients.size() + 1), std::move(command)});
  set.patience_ns = std::chrono::nanoseconds(target_options(arguments).patience).count();
  return set;
}

std::string render_programs(const Arguments& arguments) {
  std::string words = render_option("--setup", arguments.setup);
  for (const std::string& command : arguments.client_commands) words += render_option("--client", command);
  return words + render_option("--clients", arguments.clients) + render_option("--check", arguments.check) +
         replay_command_for(arguments).arguments;
}

programs::ProgramRunOptions program_run_options(const Arguments& arguments, std::int64_t started_ns) {
  programs::ProgramRunOptions options{
      .bounds = scenario_bounds(arguments),
      .seed = chosen_seed(arguments),
      .out_folder = out_folder(arguments),
      .run_command = shell_word(arguments.program) + " run" + render_programs(arguments)};
  // Libraries use what the server's version allows.
  if (arguments.dialect.empty()) options.bounds.dialect = find_dialect("redis-8");
  std::chrono::nanoseconds time = arguments.subcommand == "run" && arguments.follow.empty() ? 10s : 10min;
  if (!arguments.rounds.empty()) {
    options.schedules = parse_count("--rounds", arguments.rounds, 1, INT64_MAX);
    time = 24h * 365;
  }
  if (!arguments.time.empty()) time = parse_duration("--time", arguments.time);
  options.deadline_ns = started_ns + time.count();
  if (!arguments.shrink_time.empty())
    options.shrink_time_ns = parse_duration("--shrink-time", arguments.shrink_time).count();
  return options;
}

bool uses_model(const Arguments& arguments) {
  return arguments.spawn.empty() && arguments.bug.empty() &&
         (arguments.targets.empty() || arguments.targets == std::vector<std::string>{"model"});
}

std::unique_ptr<programs::ProgramServer> open_program_server(const Arguments& arguments,
                                                             const Dialect& dialect) {
  if (uses_model(arguments)) return programs::open_model_server(dialect);
  const TargetOptions target = served_target(arguments);
  if (target.spawn.empty()) {
    throw std::invalid_argument(
        "programs need a server that redlin may empty for each schedule; use --spawn, or leave --target out");
  }
  return programs::open_spawned_server(target);
}

Report explore_them(programs::Executor& executor, const programs::ProgramRunOptions& options,
                    const Arguments& arguments) {
  scenario::ExplorationLimits limits = exploration_limits(arguments);
  limits.time_without_proof = 15s;  // Each step into the unknown is a start of a program.
  const auto explore = [&](scenario::TransitionSystem& system) {
    return explore_with_progress(system, limits);
  };
  const std::chrono::nanoseconds sampling_time = arguments.time.empty() ? 5s : limits.time;
  return programs::explore_programs(executor, options, explore, !arguments.commands.empty(),
                                    sampling_time.count());
}

}  // namespace

int programs_command(const Arguments& arguments) {
  if (arguments.client_commands.empty())
    throw std::invalid_argument("--setup, --check and --follow need a --client");
  refuse_options_of_others(arguments);
  const std::int64_t started_ns = monotonic_ns();
  const programs::ProgramSet set = program_set(arguments);
  const programs::ProgramRunOptions options = program_run_options(arguments, started_ns);
  const AllowList allow = allow_list(arguments);
  std::optional<programs::ProgramSchedule> schedule;
  if (!arguments.follow.empty()) schedule = programs::read_schedule(arguments.follow, set.clients.size());
  catch_interrupts();
  raise_file_limit();
  auto server = open_program_server(arguments, *options.bounds.dialect);
  programs::Executor executor(set, *server);
  Report report = arguments.subcommand == "explore" ? explore_them(executor, options, arguments)
                  : schedule                        ? programs::follow_schedule(executor, *schedule, options)
                                                    : programs::sample_schedules(executor, options);
  report.operations += executor.operations();
  report.target = uses_model(arguments) ? "model" : server->restart({}).server;
  if (uses_model(arguments)) report.dialect = options.bounds.dialect->name;
  server.reset();
  if (!report.anomalies.empty() && allow.allows(report.anomalies[0].kind, {}))
    report.count_undecided("the search ended at an allowed anomaly, so other schedules may fail otherwise");
  report.rerun =
      fmt::format("{} {}{}{}", shell_word(arguments.program), arguments.subcommand,
                  render_programs(arguments), render_bounds(arguments)) +
      render_option("--time", arguments.time) + render_option("--rounds", arguments.rounds) +
      render_option("--follow", arguments.follow) +
      render_option("--seed",
                    report.seed && arguments.subcommand == "run" ? std::to_string(*report.seed) : "");
  report.interrupted = interrupted();
  report.seconds = static_cast<double>(monotonic_ns() - started_ns) / second_ns;
  return conclude(report, allow, arguments);
}

}  // namespace redlin::cli
