#include "harness/cli/shared_options.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <stdexcept>

#include "explore/transition_system.h"
#include "harness/cli/command_line_rendering.h"
#include "harness/cli/value_parsers.h"
#include "harness/targets/target_factories.h"
#include "protocol/text.h"

namespace redlin::cli {
namespace {

// `names` are in the order of the enumerators. An option that was not given leaves `value` alone.
template <class Enum>
void read_enum(std::string_view option, std::string_view text, const std::vector<std::string_view>& names,
               Enum& value) {
  if (!text.empty()) value = static_cast<Enum>(parse_choice(option, text, names));
}

}  // namespace

CheckOptions check_options(const Arguments& arguments) {
  CheckOptions options;
  if (!arguments.dialect.empty()) {
    std::vector<std::string_view> names;
    for (const Dialect& dialect : dialects()) names.push_back(dialect.name);
    options.dialect = find_dialect(arguments.dialect);
    if (options.dialect == nullptr)
      options.dialect = &dialects()[parse_choice("--dialect", arguments.dialect, names)];
  }
  read_enum("--algorithm", arguments.algorithm, {"fast", "plain"}, options.search.algorithm);
  if (!arguments.memory.empty()) options.search.memory_bytes = parse_bytes("--memory", arguments.memory);
  return options;
}

TargetOptions target_options(const Arguments& arguments) {
  const char* password = std::getenv("REDLIN_PASSWORD");
  TargetOptions options{.targets = arguments.targets,
                        .spawn = arguments.spawn,
                        .replicas = arguments.replicas,
                        .bug = arguments.bug,
                        .password = password != nullptr ? password : "",
                        .tls = {arguments.tls_ca, arguments.tls_cert, arguments.tls_key, arguments.tls_name,
                                !arguments.tls_insecure},
                        .assume_room = arguments.assume_room,
                        .skip = parse_coverage_names("--skip", arguments.skip),
                        .hash_tag = arguments.hash_tag};
  if (!arguments.clients.empty()) options.clients = parse_count("--clients", arguments.clients, 1, 256);
  if (!arguments.spawn_replicas.empty())
    options.spawned_replicas = parse_count("--spawn-replicas", arguments.spawn_replicas, 1, 8);
  if (!arguments.spawn_cluster.empty())
    options.cluster_size = parse_count("--spawn-cluster", arguments.spawn_cluster, 2, 8);
  options.on_leftover_keys = [tls = options.tls](const LeftoverKeys& keys) {
    std::fputs(("redlin: " + render_leftover_keys(keys, tls) + '\n').c_str(), stderr);
  };
  // A user who gives these expects encryption, so the password must not be sent in the clear.
  const bool has_tls_options =
      arguments.tls_insecure ||
      !(arguments.tls_ca + arguments.tls_cert + arguments.tls_key + arguments.tls_name).empty();
  if (has_tls_options && std::ranges::none_of(arguments.targets, uses_tls))
    throw std::invalid_argument("the TLS options need a --target that starts with rediss://");
  read_enum("--schedule", arguments.schedule, {"mixed", "seeded", "lockstep", "threads"}, options.schedule);
  read_enum("--durability", arguments.durability, {"acknowledged", "snapshot"}, options.durability);
  if (!arguments.patience.empty()) {
    options.patience =
        std::chrono::ceil<std::chrono::milliseconds>(parse_duration("--patience", arguments.patience));
    if (options.patience.count() == 0) throw std::invalid_argument("--patience must be more than 0");
  }
  return options;
}

TargetOptions served_target(const Arguments& arguments) {
  TargetOptions target = target_options(arguments);
  if (target.targets.size() > 1 || std::ranges::count(target.targets, "model") > 0)
    throw std::invalid_argument(arguments.subcommand + " takes one --target, which is engine or a URL");
  const bool is_engine = target.spawn.empty() && (target.targets.empty() || target.targets[0] == "engine");
  if (!is_engine && !target.bug.empty()) throw std::invalid_argument("--bug is for the engine only");
  if (!is_engine) return target;
  bug_named(target.bug);  // It throws for a name that does not exist.
  return {.spawn = shell_word(std::filesystem::read_symlink("/proc/self/exe").string()) +
                   " serve --port {port}" + (target.bug.empty() ? "" : " --bug " + shell_word(target.bug)),
          .patience = target.patience};
}

std::uint64_t chosen_seed(const Arguments& arguments) {
  return arguments.seed.empty() ? std::random_device()() % 1'000'000'000
                                : parse_count("--seed", arguments.seed, 0, UINT64_MAX);
}

Arguments baseline_arguments(Arguments arguments) {
  const bool is_command = arguments.baseline.find("{port}") != std::string::npos;
  if (!is_command && arguments.baseline.find(' ') != std::string::npos)
    throw std::invalid_argument("--baseline takes a URL, or a command that holds {port}");
  // URLs beside --spawn say how to reach what it starts, which then holds for both commands.
  if (!is_command || arguments.spawn.empty()) arguments.targets.clear();
  if (!is_command) arguments.targets = {arguments.baseline};
  arguments.spawn = is_command ? arguments.baseline : "";
  arguments.bug.clear();
  arguments.replicas.clear();
  if (!is_command) arguments.spawn_replicas = arguments.spawn_cluster = "";
  if (arguments.baseline != "engine") arguments.schedule.clear();
  if (std::ranges::none_of(arguments.targets, uses_tls)) {
    for (std::string* option :
         {&arguments.tls_ca, &arguments.tls_cert, &arguments.tls_key, &arguments.tls_name})
      option->clear();
    arguments.tls_insecure = false;
  }
  return arguments;
}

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

AllowList allow_list(const Arguments& arguments) {
  return arguments.allow.empty() ? AllowList() : AllowList::read(arguments.allow);
}

std::string out_folder(const Arguments& arguments) {
  std::string folder = arguments.out.empty() ? "redlin-out" : arguments.out;
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  return folder;
}

}  // namespace redlin::cli
