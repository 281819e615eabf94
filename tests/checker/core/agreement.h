// What the tests that compare searches share.
#pragma once

#include <cstdlib>
#include <string>
#include <utility>

#include "checker/redis/redis_problem.h"
#include "checker/redis/surveys/narrow_surveys.h"

namespace redlin {

// The first and the last.
inline std::pair<std::uint64_t, std::uint64_t> agreement_seeds(std::uint64_t default_count) {
  const char* range = std::getenv("REDLIN_AGREEMENT_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  if (range == nullptr) return {1, default_count};
  const std::string text = range;
  return {std::stoull(text), std::stoull(text.substr(text.find('-') + 1))};
}

// A history as check_history() gives it to the search.
struct PosedHistory {
  explicit PosedHistory(const History& recorded) : history(recorded) {}

  const History& history;
  const Dialect& dialect = dialect_of(history.header.server);
  ScriptIndex scripts;
  const ServerProfile profile = profile_of(history, dialect);
  const Folded folded = fold(history, dialect, profile.settings);
  const CheckInput input{history, folded,  dialect,
                         profile, scripts, std::chrono::steady_clock::time_point::max()};
  const Plan plan = [&] {
    for (const auto& operation : history.operations) scripts.learn(operation.command.args());
    auto made = make_plan(history, folded, scripts, Scripts::reach_everything);
    plan_surveys(input, made, SurveyFootprints::narrowed);
    return made;
  }();
  RedisProblem problem{input, plan};
  const checker::Options options;
  checker::Budget budget{options};
  const checker::Schedule schedule{problem.spans()};
};

}  // namespace redlin
