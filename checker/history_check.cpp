#include "checker/history_check.h"

#include "checker/redis/projection.h"
#include "checker/redis/redis_problem.h"

namespace redlin {
namespace {

using Clock = std::chrono::steady_clock;

// Most histories take under 5 configurations an operation. Past this many, the keys are first tried alone.
constexpr std::uint32_t easy_effort = 40;
constexpr std::uint32_t hard_plain_factor = 200;

Judgement judge(RedisProblem& problem, const Evidence& evidence, checker::Options options) {
  options.time = evidence.give_up_at - Clock::now();
  auto verdict = checker::search(problem, options);
  if (const auto* passed = std::get_if<checker::Linearizable>(&verdict)) {
    return Passed{problem.operations_of(passed->witness)};
  }
  if (auto* undecided = std::get_if<checker::Undecided>(&verdict))
    return Unjudged{std::move(undecided->reason)};
  if (const auto& gap = problem.gap()) return *gap;
  const auto& violation = std::get<checker::Violation>(verdict);
  return Failed{problem.operation_of(violation.culprit), problem.allowed_replies(violation),
                problem.operations_of(violation.prefix)};
}

Judgement judge_whole(const Evidence& evidence, const checker::Options& options) {
  {
    RedisProblem hopeful(evidence, Scripts::keep_to_their_keys);
    auto judgement = judge(hopeful, evidence, options);
    if (std::holds_alternative<Passed>(judgement) || !hopeful.plan().has_unproven_script) return judgement;
  }
  RedisProblem thorough(evidence, Scripts::reach_everything);
  return judge(thorough, evidence, options);
}

// The violation that shows earliest on one key alone.
std::optional<Failed> refute_by_key(const Evidence& whole, const checker::Options& options) {
  std::optional<Failed> earliest;
  const auto returned = [&](const Failed& failed) {
    return whole.history.operations[failed.culprit].return_ns;
  };
  for (const auto& [history, folded, origins] : project_by_key(whole.history, whole.folded, whole.scripts)) {
    if (Clock::now() > whole.give_up_at) break;
    auto judgement = judge_whole({history, folded, whole.dialect, whole.scripts, whole.give_up_at}, options);
    auto* failed = std::get_if<Failed>(&judgement);
    if (failed == nullptr) continue;
    const auto& culprit = whole.history.operations[origins[failed->culprit]];
    // Replies to a part of a command would mislead.
    if (history.operations[failed->culprit].reply != culprit.reply) failed->allowed.clear();
    failed->culprit = origins[failed->culprit];
    for (auto& operation : failed->order) operation = origins[operation];
    failed->on_one_key = true;
    if (!earliest || returned(*failed) < returned(*earliest)) earliest = std::move(*failed);
  }
  return earliest;
}

}  // namespace

Judgement check_history(const History& history, const CheckOptions& options) {
  const auto now = Clock::now();
  const auto give_up_at = now + std::min(options.search.time, Clock::time_point::max() - now);
  const auto& dialect = options.dialect != nullptr ? *options.dialect : dialect_of(history.header.server);
  model::ScriptIndex scripts;
  for (const auto& operation : history.operations) scripts.learn(operation.command.args());
  const auto folded = fold(history, dialect);
  const Evidence evidence{history, folded, dialect, scripts, give_up_at};
  if (options.search.algorithm == checker::Algorithm::plain || !options.search.reductions.projection) {
    return judge_whole(evidence, options.search);
  }

  auto easy = options.search;
  if (easy.effort == 0 || easy.effort > easy_effort) easy.effort = easy_effort;
  auto judgement = judge_whole(evidence, easy);
  const auto* unjudged = std::get_if<Unjudged>(&judgement);
  if (unjudged == nullptr) return judgement;
  if (auto failed = refute_by_key(evidence, easy)) return std::move(*failed);
  if (unjudged->reason != checker::out_of_effort) return judgement;
  auto hard = options.search;
  hard.reductions.plain_steps_first *= hard_plain_factor;
  return judge_whole(evidence, hard);
}

}  // namespace redlin
