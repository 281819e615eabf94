#include "checker/history_check.h"

#include "checker/redis/redis_problem.h"

namespace redlin {
namespace {

Judgement judge(RedisProblem& problem, const Evidence& evidence, checker::Options options) {
  options.time = evidence.give_up_at - std::chrono::steady_clock::now();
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

}  // namespace

Judgement check_history(const History& history, const CheckOptions& options) {
  using Clock = std::chrono::steady_clock;
  const auto now = Clock::now();
  const auto give_up_at = now + std::min(options.search.time, Clock::time_point::max() - now);
  const auto& dialect = options.dialect != nullptr ? *options.dialect : dialect_of(history.header.server);
  model::ScriptIndex scripts;
  for (const auto& operation : history.operations) scripts.learn(operation.command.args());
  const auto folded = fold(history, dialect);
  const Evidence evidence{history, folded, dialect, scripts, give_up_at};
  {
    RedisProblem hopeful(evidence, Scripts::keep_to_their_keys);
    auto judgement = judge(hopeful, evidence, options.search);
    if (std::holds_alternative<Passed>(judgement) || !hopeful.plan().has_unproven_script) return judgement;
  }
  RedisProblem thorough(evidence, Scripts::reach_everything);
  return judge(thorough, evidence, options.search);
}

}  // namespace redlin
