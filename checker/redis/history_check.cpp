#include "checker/redis/history_check.h"

#include <future>

#include "checker/redis/check_progress.h"
#include "checker/redis/prefetch.h"
#include "checker/redis/redis_problem.h"
#include "checker/redis/unmodelled_states.h"

namespace redlin {
namespace {

using SteadyClock = std::chrono::steady_clock;

RedisVerdict judge(const CheckInput& input, const Plan& plan, checker::Options options) {
  RedisProblem problem(input, plan);
  options.time = input.give_up_at - SteadyClock::now();
  auto verdict = checker::search(problem, options);
  if (const auto* passed = std::get_if<checker::Linearizable>(&verdict))
    return checker::Linearizable{problem.operations_of(passed->witness)};
  if (auto* undecided = std::get_if<checker::Undecided>(&verdict))
    return checker::Undecided{std::move(undecided->reason)};
  const auto& violation = std::get<checker::Violation>(verdict);
  const OperationIndex culprit = problem.operation_of(violation.culprit);
  if (auto state = find_unmodelled_state(input.history, input.dialect, input.profile,
                                         plan.traits.has_deadlines, culprit))
    return checker::Undecided{std::move(*state)};
  return RedisViolation{culprit, problem.allowed_replies(violation), problem.operations_of(violation.prefix),
                        violation.on_one_cell};
}

}  // namespace

RedisVerdict check_history(const History& history, const CheckOptions& options) {
  const auto now = SteadyClock::now();
  const auto give_up_at = now + std::min(options.search.time, SteadyClock::time_point::max() - now);
  const auto& dialect = options.dialect != nullptr ? *options.dialect : dialect_of(history.header.server);
  ScriptIndex scripts;
  const auto read_profile = [&] {
    for (std::size_t index = 0; index < history.operations.size(); ++index) {
      prefetch_after(history, index);
      scripts.learn(history.operations[index].command.args());
    }
    return profile_of(history);
  };
  // The replies seldom show a setting that the header lacks, so folding need not wait for the profile.
  constexpr std::size_t two_threads_from = 8000;
  auto reading =
      std::async(history.operations.size() >= two_threads_from ? std::launch::async : std::launch::deferred,
                 read_profile);
  Settings assumed = history.header.settings;
  if (!assumed.missing_commands) assumed.missing_commands.emplace();
  auto folded = fold(history, dialect, assumed);
  const ServerProfile profile = reading.get();
  if (profile.settings != assumed) folded = fold(history, dialect, profile.settings);
  const CheckInput input{history,
                         folded,
                         dialect,
                         profile,
                         scripts,
                         give_up_at,
                         options.search.memory_bytes,
                         options.search.steps,
                         options.progress};
  if (options.progress != nullptr)
    options.progress->note_uncovered(history, folded, dialect, profile.settings);
  {
    const auto hopeful = make_plan(history, folded, scripts, Scripts::keep_to_their_keys);
    auto judgement = judge(input, hopeful, options.search);
    if (std::holds_alternative<checker::Linearizable>(judgement) || !hopeful.traits.has_unproven_script)
      return judgement;
  }
  return judge(input, make_plan(history, folded, scripts, Scripts::reach_everything), options.search);
}

}  // namespace redlin
