// Histories on one collection that have too many states to search whole.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "checker/explain/explain.h"
#include "checker/redis/history_check.h"
#include "tests/checker/redis/scattered.h"

namespace redlin {
namespace {

using testing::Contains;

// Far fewer than the states of any history here.
const CheckOptions few_steps{.search = {.steps = 400'000}};

struct Answered {
  Command command;
  std::optional<Reply> reply;
};

Reply text(const char* bytes) { return Bulk{bytes}; }
Reply texts(std::initializer_list<const char*> items) {
  Array rows;
  for (const char* item : items) rows.push_back(text(item));
  return rows;
}
Reply number(std::int64_t value) { return Integer{value}; }

struct CollectionCase {
  std::string name;
  std::vector<std::string> other_write;  // With # for the element.
  std::vector<Answered> before;
  Command read;
  Reply accepted;
  Reply rejected;
};

std::vector<CollectionCase> collection_cases() {
  const std::vector<std::string> hset{"HSET", "k", "#", "v"};
  const std::vector<std::string> sadd{"SADD", "k", "#"};
  const std::vector<std::string> zadd{"ZADD", "k", "50", "#"};
  const std::vector<std::string> rpush{"RPUSH", "k", "#"};
  const std::vector<Answered> pushed{{{"LPUSH", "k", "b"}, number(1)}, {{"LPUSH", "k", "a"}, number(2)}};
  const std::vector<Answered> scored{{{"ZADD", "k", "1", "a", "2", "b"}, number(2)}};
  const auto with = [](std::vector<Answered> first, const Answered& last) {
    first.push_back(last);
    return first;
  };
  return {
      {"a field that nobody wrote",
       hset,
       {{{"HSET", "k", "f", "1"}, number(1)}},
       {"HGET", "k", "f"},
       text("1"),
       text("2")},
      {"a counter that repeats",
       hset,
       {{{"HINCRBY", "k", "f", "1"}, number(1)}},
       {"HINCRBY", "k", "f", "1"},
       number(2),
       number(1)},
      {"a member missing after its add",
       sadd,
       {{{"SADD", "k", "a"}, number(1)}},
       {"SISMEMBER", "k", "a"},
       number(1),
       number(0)},
      {"a member listed after its removal",
       sadd,
       {{{"SADD", "k", "a"}, number(1)}, {{"SREM", "k", "a"}, number(1)}},
       {"SMEMBERS", "k"},
       Array{},
       texts({"a"})},
      {"a member that outlives DEL",
       sadd,
       {{{"SADD", "k", "a"}, number(1)}, {{"DEL", "k"}, number(1)}},
       {"SISMEMBER", "k", "a"},
       number(0),
       number(1)},
      {"a member lost long before its deadline",
       sadd,
       {{{"SADD", "k", "a"}, number(1)}, {{"EXPIRE", "k", "100"}, number(1)}},
       {"SISMEMBER", "k", "a"},
       number(1),
       number(0)},
      {"a size above all that was sent", sadd, {}, {"SCARD", "k"}, number(30), number(31)},
      {"a size below all that was done",
       sadd,
       {{{"SADD", "k", "a", "b"}, number(2)}},
       {"SCARD", "k"},
       number(2),
       number(1)},
      {"a bit that is lost",
       {"SETBIT", "k", "#", "1"},
       {{{"SETBIT", "k", "900", "1"}, number(0)}},
       {"GETBIT", "k", "900"},
       number(1),
       number(0)},
      {"a pop that skips the lowest score",
       zadd,
       scored,
       {"ZPOPMIN", "k"},
       texts({"a", "1"}),
       texts({"b", "2"})},
      {"a stale score",
       zadd,
       with(scored, {{"ZINCRBY", "k", "2", "a"}, text("3")}),
       {"ZRANGE", "k", "0", "1", "WITHSCORES"},
       texts({"b", "2", "a", "3"}),
       texts({"a", "1", "b", "2"})},
      {"a range in the wrong order",
       zadd,
       scored,
       {"ZRANGE", "k", "0", "1"},
       texts({"a", "b"}),
       texts({"b", "a"})},
      {"a member beyond a removed range",
       zadd,
       with(scored, {{"ZREMRANGEBYSCORE", "k", "0", "1"}, number(1)}),
       {"ZSCORE", "k", "b"},
       text("2"),
       null_string},
      {"an item delivered twice",
       rpush,
       with(pushed, {{"LMOVE", "k", "busy", "LEFT", "LEFT"}, text("a")}),
       {"LPOP", "k"},
       text("b"),
       text("a")},
      {"an item never delivered", rpush, pushed, {"LPOP", "k"}, text("a"), null_string},
      {"two pops in the wrong order",
       rpush,
       pushed,
       {"BLPOP", "k", "1"},
       texts({"k", "a"}),
       texts({"k", "b"})},
      {"a stale range of a capped list",
       rpush,
       with(pushed, {{"LTRIM", "k", "0", "99"}, Status{"OK"}}),
       {"LRANGE", "k", "0", "0"},
       texts({"a"}),
       texts({"b"})},
  };
}

// One client sends the case's commands in turn, while thirty others each write another element.
History amid_other_writes(const CollectionCase& given, const Reply& last) {
  constexpr std::uint32_t others = 30;
  History history{.header = {.server = "redis 7.0.15"}};
  for (std::uint32_t client = 1; client <= others; ++client) {
    auto words = given.other_write;
    *std::ranges::find(words, "#") = std::to_string(client);
    history.operations.push_back({client, 0, 0, 1000 + client, Command(std::span<const std::string>(words))});
  }
  std::int64_t now_ns = 0;
  for (const auto& [command, reply] : given.before)
    history.operations.push_back({0, 0, now_ns += 10, now_ns + 5, command, reply});
  history.operations.push_back({0, 0, 900, 905, given.read, last});
  return history;
}

TEST(Collections, AreRefutedAmidManyOtherWrites) {
  for (const auto& given : collection_cases()) {
    EXPECT_TRUE(std::holds_alternative<checker::Linearizable>(
        check_history(amid_other_writes(given, given.accepted))))
        << given.name;
    const History history = amid_other_writes(given, given.rejected);
    const auto verdict = check_history(history, few_steps);
    ASSERT_TRUE(std::holds_alternative<RedisViolation>(verdict)) << given.name;
    EXPECT_EQ(std::get<RedisViolation>(verdict).culprit, history.operations.size() - 1) << given.name;
  }
}

bool is_linearizable(const History& history) {
  return std::holds_alternative<checker::Linearizable>(check_history(history, few_steps));
}

History backlog(std::uint32_t clients, std::uint32_t seed = 0) {
  return scattered({clients, 6000, 1, seed}, [](std::minstd_rand& random, const std::string& fresh) {
    return random() % 3 != 0 ? Command{"LPUSH", "jobs", fresh} : Command{"RPOP", "jobs"};
  });
}

OperationIndex pop_after(const History& history, OperationIndex from) {
  while (history.operations[from].command[0] != "RPOP") ++from;
  return from;
}

std::vector<OperationIndex> shown_for(const History& history) {
  const auto verdict = check_history(history);
  const auto* failed = std::get_if<RedisViolation>(&verdict);
  return failed != nullptr ? explain(history, *failed).operations : std::vector<OperationIndex>();
}

TEST(Collections, PopsOrderPushesThatAreLongPast) {
  for (std::uint32_t seed = 0; seed < 3; ++seed) EXPECT_TRUE(is_linearizable(backlog(4, seed))) << seed;
}

TEST(Collections, ListingsOrderPushesWhoseRepliesDoNot) {
  std::uint32_t turn = 0;
  History history = scattered({4, 6000}, [&](std::minstd_rand& /*random*/, const std::string& fresh) {
    return ++turn % 3000 == 0 ? Command{"LRANGE", "feed", "0", "-1"} : Command{"LPUSH", "feed", fresh};
  });
  for (auto& operation : history.operations) {
    if (operation.command[0] == "LPUSH") operation.reply.reset();
  }
  EXPECT_TRUE(is_linearizable(history));
}

TEST(Collections, PopsOrderThePushesOfScripts) {
  EXPECT_TRUE(is_linearizable(scattered({4, 3000}, [&](std::minstd_rand& random, const std::string& fresh) {
    const Command push{"EVAL", "redis.call('RPUSH', KEYS[1], 'job:' .. ARGV[1])", "1", "jobs", fresh};
    return random() % 3 != 0 ? push : Command{"LPOP", "jobs"};
  })));
}

TEST(Collections, PopsShowWhichItemsWereReplaced) {
  const auto push_pop_or_replace = [](std::minstd_rand& random, const std::string& fresh) {
    const auto choice = random() % 8;
    if (choice < 6) return choice < 4 ? Command{"LPUSH", "jobs", fresh} : Command{"RPOP", "jobs"};
    return Command{"LSET", "jobs", std::to_string(random() % 2), fresh};
  };
  constexpr std::uint32_t seeds = 10;
  std::uint32_t decided = 0;
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    const auto verdict =
        check_history(scattered({4, 600, 1, seed}, push_pop_or_replace), {.search = {.steps = 50'000}});
    EXPECT_FALSE(std::holds_alternative<RedisViolation>(verdict)) << seed;
    decided += std::holds_alternative<checker::Linearizable>(verdict) ? 1 : 0;
  }
  EXPECT_GE(decided, 7) << "none is decided by trying orders alone";
}

TEST(Collections, ALateReadOrdersTheWritesToAField) {
  std::uint32_t turn = 0;
  EXPECT_TRUE(
      is_linearizable(scattered({4, 6000}, [&](std::minstd_rand& /*random*/, const std::string& fresh) {
        return ++turn == 6000 ? Command{"HGETALL", "k"}
                              : Command{"HSET", "k", std::to_string(turn / 3), fresh};
      })));
}

// With so many clients, no order of what comes before the wrong reply need be found.
TEST(Collections, AnImpossibleItemIsFoundAnywhereInALongHistory) {
  const History valid = backlog(24);
  const auto first = pop_after(valid, 5000);
  const auto second = pop_after(valid, 5800);
  History twice = valid;
  twice.operations[second].reply = valid.operations[first].reply;
  EXPECT_THAT(shown_for(twice), testing::IsSupersetOf({first, second}));
  History swapped = twice;
  swapped.operations[first].reply = valid.operations[second].reply;
  EXPECT_THAT(shown_for(swapped), Contains(testing::AnyOf(first, second)));
}

TEST(Collections, AWrongReplyIsShownThoughARightOneFailsFirst) {
  History history{.header = {.server = "redis 7.0.15"}, .clients = {"0", "1", "2", "3", "4"}};
  std::int64_t count = 0;
  const auto increment = [&](std::uint32_t client, std::int64_t call_ns, std::int64_t return_ns) {
    history.operations.push_back({client, 0, call_ns, return_ns, {"INCR", "n"}, number(++count)});
  };
  while (count < 3000) increment(0, 10 * count, (10 * count) + 5);
  // The later each runs, the sooner it returns.
  for (std::uint32_t client = 1; client <= 4; ++client) increment(client, 40'000, 41'000 - client);
  const OperationIndex wrong = 3001;
  history.operations[wrong].reply = number(7);
  EXPECT_THAT(shown_for(history), Contains(wrong));
}

}  // namespace
}  // namespace redlin
