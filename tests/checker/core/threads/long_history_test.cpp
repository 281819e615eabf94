// A long history is read, planned and replayed on several threads. These tests also run under TSan.
#include <gtest/gtest.h>

#include "checker/redis/history_check.h"
#include "histories/format/history_file.h"
#include "tests/checker/core/oracle/oracle.h"

namespace redlin {
namespace {

constexpr oracle::Shape shape{7, 32};
constexpr std::uint32_t idle_count = 8000;

// With idle commands in the middle, so that each thread gets some of the others.
History made_long(History history) {
  const Operation idle{.client = static_cast<std::uint32_t>(history.clients.size()),
                       .command = {"EXISTS", "idle"},
                       .reply = Integer{0}};
  history.clients.emplace_back("idler");
  auto& operations = history.operations;
  auto operation = operations.insert(operations.begin() + (std::ssize(operations) / 2), idle_count, idle);
  for (std::int64_t time = 0; time < idle_count; ++time, ++operation)
    operation->call_ns = operation->return_ns = time;
  return history;
}

TEST(LongHistory, IsJudgedAsTheShortOneInsideIt) {
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    const auto history = oracle::random_history(seed, shape);
    const auto expected = check_history(history);
    const auto longer = made_long(history);
    const auto judgement = check_history(longer);
    ASSERT_EQ(judgement.index(), expected.index()) << format_history(history);
    if (const auto* failed = std::get_if<RedisViolation>(&expected)) {
      const auto shift = failed->culprit < history.operations.size() / 2 ? 0 : idle_count;
      const auto& found = std::get<RedisViolation>(judgement);
      // A long history that is refuted on a collection is not searched for an earlier violation.
      const bool may_be_later = found.on_one_key && longer.operations[found.culprit].return_ns >=
                                                        history.operations[failed->culprit].return_ns;
      ASSERT_TRUE(found.culprit == failed->culprit + shift || may_be_later) << format_history(history);
    }
  }
}

TEST(LongHistory, IsReadAsItWasWritten) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const auto text = format_history(made_long(oracle::random_history(seed, shape)));
    ASSERT_TRUE(format_history(parse_history(text)) == text) << "seed " << seed;
  }
}

}  // namespace
}  // namespace redlin
