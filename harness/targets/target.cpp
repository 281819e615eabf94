#include "harness/targets/target.h"

#include "harness/targets/target_factories.h"
#include "histories/workload/coverage_names.h"
#include "protocol/command_table.h"
#include "protocol/cores.h"

namespace redlin {

void refuse_faults(const Round& round) {
  if (!round.faults.empty()) throw TargetError("only a server started with --spawn can be killed or paused");
}

TargetInfo in_process_info(std::string name, std::string_view server, const TargetOptions& options) {
  Capabilities capabilities = with_skipped({.exclusive = true}, options.skip);
  for (const CommandSpec& spec : command_table()) {
    if (dialect_of(server).holds_on(spec.releases) == Tristate::no)
      capabilities.add_lack(spec.name, {Lack::Cause::refused, "unknown command", std::string(spec.name)});
  }
  return {.name = std::move(name),
          .server = std::string(server),
          .capabilities = std::move(capabilities),
          .workers = usable_cores()};
}

void describe_in_process(Header& header, const TargetInfo& target) {
  header.server = target.server;
  header.settings = target.settings;
  header.no_other_subscribers = true;
}

std::unique_ptr<Target> open_target(const TargetOptions& options) {
  const auto is_only = [&](std::string_view name) {
    return options.spawn.empty() && options.targets.size() == 1 && options.targets[0] == name;
  };
  if (options.spawn.empty() && options.spawned_replicas + options.cluster_size > 0)
    throw TargetError("--spawn-replicas and --spawn-cluster need --spawn");
  if (!options.replicas.empty() &&
      (options.targets.empty() || is_only("engine") || is_only("model") || !options.spawn.empty()))
    throw TargetError("--replica needs a --target that is a URL; with --spawn, use --spawn-replicas");
  if (is_only("engine") || (options.targets.empty() && options.spawn.empty())) return open_engine(options);
  if (!options.bug.empty())
    throw TargetError("--bug plants a bug in the engine, and this target is not the engine");
  if (options.schedule != EngineSchedule::mixed) throw TargetError("--schedule is for the engine only");
  if (is_only("model")) return open_model(options);
  for (const std::string& target : options.targets) {
    if (target == "engine" || target == "model")
      throw TargetError("the " + target + " cannot be joined with another target");
  }
  return open_server(options);
}

Recording play_program(Target& target, Program program, std::uint64_t seed) {
  Requirements requirements = requirements_of(program);
  return play_program(target, std::move(program), std::move(requirements), seed);
}

Recording play_program(Target& target, Program program, Requirements requirements, std::uint64_t seed) {
  Round round{.key_prefix = program.key_prefix,
              .seed = seed,
              .requirements = std::move(requirements),
              .faults = program.faults};
  round.clients.reserve(program.clients.size());
  for (const std::vector<Pipeline>& pipelines : program.clients) {
    round.clients.emplace_back([&pipelines](ClientSession& session) {
      for (const Pipeline& pipeline : pipelines) session.send(pipeline);
    });
  }
  Recording recording = target.play(round);
  recording.history.header.seed = seed;
  recording.history.program = std::move(program);
  return recording;
}

}  // namespace redlin
