// The fast search, the plain search and brute force must give one verdict. REDLIN_AGREEMENT_SEEDS=FIRST-LAST
// runs other seeds than the quick share that runs by default. A history on which they differ is shrunk.
#include <gtest/gtest.h>

#include <array>
#include <functional>

#include <rapidcheck.h>

#include "checker/core/projection.h"
#include "checker/redis/history_check.h"
#include "histories/format/history_file.h"
#include "tests/checker/core/agreement.h"
#include "tests/checker/core/oracle/oracle.h"

namespace redlin {
namespace {

using checker::Reductions;

constexpr std::array switches{
    &Reductions::stubborn_sets, &Reductions::eager_placement, &Reductions::drop_early_writes,
    &Reductions::factoring,     &Reductions::hidden_writes,   &Reductions::step_cache,
    &Reductions::blame};

std::optional<bool> passes(const RedisVerdict& judgement) {
  if (std::holds_alternative<checker::Undecided>(judgement)) return std::nullopt;
  return std::holds_alternative<checker::Linearizable>(judgement);
}

std::string verdict_text(const RedisVerdict& judgement) {
  if (const auto* undecided = std::get_if<checker::Undecided>(&judgement)) return undecided->reason;
  return *passes(judgement) ? "valid" : "invalid";
}

// These histories are too short for check_history() to cut a stretch out of one, or to look at every key.
bool fails_on_some_key(const History& history, std::uint64_t seed) {
  PosedHistory posed(history);
  checker::Projections projections(posed.problem, posed.schedule, posed.budget, posed.options.reductions);
  const auto time = history.operations[seed % history.operations.size()].call_ns;
  return projections.refute_near(posed.problem, seed / 2 % 2, time, 1 + (seed % 5), {}) ||
         projections.refute_any(posed.problem);
}

struct Agreement {
  std::string disagreement;  // Empty if there is none.
  std::optional<bool> valid;
  bool shown_on_one_key = false;
};

// `seed` chooses which parts of the fast search are switched off.
Agreement compare_searches(const History& history, std::uint64_t seed, bool with_brute_force) {
  const auto plain = check_history(history, {.search = {.algorithm = checker::Algorithm::plain}});
  const auto expected = passes(plain);
  // The checker holds waiters to their turn only where the times prove it, which lies between these two.
  const auto waiters = expected == false ? oracle::Waiters::in_turn : oracle::Waiters::in_any_order;
  // Brute force knows of more ways in which the last, unanswered commands of a subscriber may have gone.
  const bool is_comparable =
      expected || verdict_text(plain).find("subscription that may") == std::string::npos;
  if (with_brute_force && is_comparable && oracle::is_linearizable(history, waiters) != expected)
    return {"brute force differs from the plain search, which says " + verdict_text(plain)};
  if (!expected) return {};

  // The witness search settles nearly all of these, so the other parts take turns by themselves.
  std::vector<CheckOptions> ways(1);
  const auto turn = seed / 3;
  const bool shown_on_one_key = seed % 3 == 0 && fails_on_some_key(history, turn);
  if (shown_on_one_key && *expected) return {"a valid history is refuted on one key"};
  if (seed % 3 != 0) {
    auto& reductions = ways.emplace_back().search.reductions;
    reductions.witness_search = false;
    if (seed % 3 == 2) reductions.*switches.at(turn % switches.size()) = false;
  }
  for (const auto& options : ways) {
    const auto fast = check_history(history, options);
    if (passes(fast) != expected)
      return {"the fast search says " + verdict_text(fast) + ", and the plain one " + verdict_text(plain)};
    if (!*expected && std::get<RedisViolation>(fast).culprit != std::get<RedisViolation>(plain).culprit)
      return {"the fast and the plain search blame different operations"};
  }
  return {.valid = expected, .shown_on_one_key = shown_on_one_key};
}

rc::Seq<History> with_fewer_operations(const History& history) {
  return rc::seq::map(rc::shrink::removeChunks(history.operations), [history](std::vector<Operation> rest) {
    return History{history.header, history.clients, std::move(rest)};
  });
}

void expect_agreement(const std::function<oracle::Shape(std::uint64_t)>& shape_of,
                      std::uint64_t default_count, bool with_brute_force) {
  const auto [first, last] = agreement_seeds(default_count);
  std::array<std::uint64_t, 2> verdicts{};
  std::uint64_t shown_on_one_key = 0;
  for (auto seed = first; seed <= last; ++seed) {
    const History history = oracle::random_history(seed, shape_of(seed));
    const Agreement result = compare_searches(history, seed, with_brute_force);
    const auto smallest = [&] {
      const auto differs = [&](const History& part) {
        return !part.operations.empty() &&
               compare_searches(part, seed, with_brute_force).disagreement == result.disagreement;
      };
      return rc::shrinkable::findLocalMin(rc::shrinkable::shrinkRecur(history, &with_fewer_operations),
                                          differs)
          .first;
    };
    ASSERT_EQ(result.disagreement, "") << "REDLIN_AGREEMENT_SEEDS=" << seed << "-" << seed << ", shrunk from "
                                       << history.operations.size() << " operations:\n"
                                       << format_history(smallest());
    if (result.valid) ++verdicts.at(*result.valid ? 1 : 0);
    shown_on_one_key += result.shown_on_one_key ? 1 : 0;
  }
  std::cout << verdicts[1] << " valid, " << verdicts[0] << " invalid\n";
  const auto count = last - first + 1;
  EXPECT_GE(verdicts[0], count / 5);
  EXPECT_GE(shown_on_one_key, verdicts[0] / 12);
  EXPECT_GE(verdicts[1], count / 5);
  EXPECT_GE(verdicts[0] + verdicts[1], count * 99 / 100);
}

void expect_agreement(const oracle::Shape& shape, std::uint64_t default_count, bool with_brute_force) {
  expect_agreement([&](std::uint64_t /*seed*/) { return shape; }, default_count, with_brute_force);
}

TEST(Agreement, FastAndPlainOnCollections) {
  expect_agreement([](std::uint64_t seed) { return oracle::collection_shape(seed, 7, 24); }, 3'000, false);
}

TEST(Agreement, ThreeSearchesOnSmallHistories) { expect_agreement({4, 10}, 24'000, true); }

TEST(Agreement, ThreeSearchesOnSurveysInSmallHistories) {
  expect_agreement({3, 10, oracle::survey_command, oracle::spoil_survey}, 6'000, true);
}

TEST(Agreement, ThreeSearchesOnScriptsInSmallHistories) {
  expect_agreement({3, 10, oracle::script_command}, 4'000, true);
}

TEST(Agreement, ThreeSearchesOnExpiringFieldsInSmallHistories) {
  expect_agreement([](std::uint64_t seed) { return oracle::field_shape(seed, 3, 10); }, 2'000, true);
}

TEST(Agreement, FastAndPlainOnExpiringFields) {
  expect_agreement([](std::uint64_t seed) { return oracle::field_shape(seed, 5, 24); }, 800, false);
}

TEST(Agreement, ThreeSearchesOnSubscriptionsInSmallHistories) {
  expect_agreement(oracle::subscription_shape(4, 10), 3'000, true);
}

TEST(Agreement, FastAndPlainOnLongerSubscriptions) {
  expect_agreement(oracle::subscription_shape(6, 28), 1'000, false);
}

TEST(Agreement, FastAndPlainOnLongerSurveys) {
  expect_agreement({4, 28, oracle::survey_command, oracle::spoil_survey}, 3'000, false);
}

TEST(Agreement, FastAndPlainOnLongerHistories) { expect_agreement({7, 32}, 4'500, false); }

}  // namespace
}  // namespace redlin
