#include "checker/redis/history_check.h"

#include <future>

#include "checker/redis/check_progress.h"
#include "checker/redis/prefetch.h"
#include "checker/redis/redis_problem.h"
#include "checker/redis/surveys/narrow_surveys.h"
#include "checker/redis/unmodelled_states.h"

namespace redlin {
namespace {

using SteadyClock = std::chrono::steady_clock;

RedisVerdict judge(const CheckInput& input, Plan& plan, checker::Options options) {
  const bool is_plain = options.algorithm == checker::Algorithm::plain;
  plan_surveys(input, plan, is_plain ? SurveyFootprints::whole : SurveyFootprints::narrowed);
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
  const auto* surveying = plan.surveying_step(violation.culprit);
  RedisViolation failed{culprit, problem.allowed_replies(violation), problem.operations_of(violation.prefix),
                        violation.on_one_cell, surveying != nullptr ? surveying->fault : std::nullopt};
  for (const auto step : violation.evidence) failed.evidence.push_back(problem.operation_of(step));
  return failed;
}

// The verdict if each script keeps to its keys. Nothing if that is no proof.
std::optional<RedisVerdict> judge_hopefully(const CheckInput& input, const checker::Options& options,
                                            bool has_seen_unplanned_write) {
  auto plan = make_plan(input.history, input.folded, input.scripts, Scripts::keep_to_their_keys);
  plan.traits.writes_unnamed_keys |= has_seen_unplanned_write;
  auto verdict = judge(input, plan, options);
  if (plan.traits.has_unproven_script && !std::holds_alternative<checker::Linearizable>(verdict))
    return std::nullopt;
  return verdict;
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
  std::optional<RedisVerdict> verdict;
  try {
    verdict = judge_hopefully(input, options.search, false);
  } catch (const UnplannedWrite&) {
    verdict = judge_hopefully(input, options.search, true);
  }
  if (verdict) return std::move(*verdict);
  auto plan = make_plan(history, folded, scripts, Scripts::reach_everything);
  return judge(input, plan, options.search);
}

}  // namespace redlin
