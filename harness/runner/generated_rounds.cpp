#include "harness/runner/generated_rounds.h"

#include <algorithm>
#include <array>
#include <functional>
#include <memory>

#include "histories/workload/workload.h"

namespace redlin {

RoundSource generated_rounds(Target& target, const GenerationOptions& options, std::uint64_t seed,
                             const Target* baseline) {
  FaultPlan faults = options.faults;
  faults.nodes = target.info().spawned_nodes;
  if (faults.moves && !target.info().is_own_cluster)
    throw std::invalid_argument("a slot can be moved only with --spawn-cluster");
  if ((faults.kills || faults.pauses) &&
      (!target.info().has_process || (baseline != nullptr && !baseline->info().has_process))) {
    throw std::invalid_argument("only a server started with --spawn can be killed or paused");
  }
  Capabilities capabilities = target.info().capabilities;
  if (baseline != nullptr) {
    capabilities.exclusive = capabilities.exclusive && baseline->info().capabilities.exclusive;
    capabilities.clients_max = std::min(capabilities.clients_max, baseline->info().capabilities.clients_max);
  }
  if ((faults.kills || faults.pauses) && !capabilities.exclusive && !target.info().is_own_cluster) {
    throw std::invalid_argument(
        "to be killed or paused, a server must start empty, as one node that takes FLUSHALL");
  }
  // No round is exclusive: a restart may undo its flush, and bring back the keys of earlier rounds.
  if (faults.kills) capabilities.exclusive = false;
  // A kill may come with two more clients, and with a SAVE.
  if (faults.kills) capabilities.clients_max = std::max(capabilities.clients_max, 5U) - 3;
  // Whether the server can run the slow script that some kills interrupt.
  const bool has_lua =
      std::ranges::none_of(std::to_array<std::string_view>({"EVAL", "INCR", "MGET", features::slow_scripts}),
                           [&](std::string_view feature) { return capabilities.lacks.contains(feature); });
  const auto workload = std::make_shared<Workload>(
      WorkloadOptions{options.workload, seed, options.clients, std::move(capabilities)});

  const auto plan = [&target, workload, faults, has_lua](std::uint64_t number, std::uint64_t round_seed) {
    Program program = workload->program(number, target.fresh_prefix());
    add_faults(program, faults, has_lua, round_seed);
    Requirements requirements = requirements_of(program);
    PlannedRound round{.alone = !program.faults.empty() || target.wants_alone(requirements, round_seed),
                       .waits = requirements.timed};
    round.play = [&target, program = std::move(program), requirements = std::move(requirements),
                  round_seed]() mutable {
      return RoundResult{play_program(target, std::move(program), std::move(requirements), round_seed)};
    };
    return round;
  };
  return {.plan = plan,
          .met_anomaly = std::bind_front(&Workload::avoid_known_failure, workload),
          .broke_server = std::bind_front(&Workload::avoid, workload)};
}

}  // namespace redlin
