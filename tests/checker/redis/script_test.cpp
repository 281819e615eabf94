// Scripts that read the clock, or build the names of their keys.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "checker/redis/history_check.h"
#include "histories/format/history_file.h"
#include "model/memory_store.h"
#include "model/step.h"

namespace redlin {
namespace {

constexpr std::int64_t script_epoch_us = 1'700'000'000'123'456;
constexpr std::string_view in_s = "local now = tonumber(redis.call('TIME')[1]) ";
constexpr std::string_view in_ms =
    "local t = redis.call('TIME') local now = t[1] * 1000 + math.floor(t[2] / 1000) ";
constexpr std::string_view in_us = "local t = redis.call('TIME') local now = t[1] * 1000000 + t[2] ";

Command timed(std::string_view unit, std::string_view body, std::string_view key,
              std::string_view argument = "") {
  return {"EVAL", std::string(unit) + std::string(body), "1", key, argument};
}

std::string verdict_of(const History& history) {
  const RedisVerdict verdict = check_history(history);
  if (const auto* violation = std::get_if<RedisViolation>(&verdict))
    return "wrong at " + std::to_string(violation->culprit);
  return std::holds_alternative<checker::Linearizable>(verdict) ? "pass" : "undecided";
}

// A server whose clock may differ from the one that the history's header names.
class ClockedServer {
 public:
  explicit ClockedServer(std::int64_t skew_us = 0) : skew_us_(skew_us) {}

  Reply run(const Command& command, std::int64_t now_us) {
    model::StepEnvironment environment{
        .dialect = &dialect_of("redis 7.0.15"), .call_ns = now_us * 1000, .return_ns = now_us * 1000};
    environment.clock_is_exact = true;
    environment.clock_reading_us = script_epoch_us + skew_us_ + now_us;
    model::Choices choices;
    return model::apply(command, store_, choices, environment).value();
  }

 private:
  std::int64_t skew_us_;
  model::MemoryStore store_;
};

History empty_history() { return {.header = {.server = "redis 7.0.15", .epoch_ns = script_epoch_us * 1000}}; }

// One command every 100 ms.
History in_turn(const std::vector<std::pair<Command, Reply>>& exchanges) {
  History history = empty_history();
  for (std::int64_t call_ns = 0; const auto& [command, reply] : exchanges) {
    history.operations.push_back({0, 0, call_ns, call_ns + 100'000, command, reply});
    call_ns += 100'000'000;
  }
  return history;
}

struct Traffic {
  std::size_t count = 0;
  std::uint32_t clients = 0;
  std::int64_t pause_us_max = 0;  // Between two commands on the server.
  std::int64_t skew_us = 0;
};

// A valid history, in which each interval reaches some way to either side of its command's instant.
template <class Next>
History simulate(std::uint32_t seed, const Traffic& traffic, Next next) {
  std::minstd_rand random(seed);
  const auto below = [&](std::int64_t count) { return static_cast<std::int64_t>(random() >> 4U) % count; };
  History history = empty_history();
  ClockedServer server(traffic.skew_us);
  std::vector<std::int64_t> free_from_us(traffic.clients);
  std::int64_t now_us = 1000;
  for (std::size_t index = 0; index < traffic.count; ++index) {
    const auto client =
        static_cast<std::uint32_t>(std::ranges::min_element(free_from_us) - free_from_us.begin());
    now_us = std::max(now_us, free_from_us[client]) + 1 + below(traffic.pause_us_max);
    const std::int64_t call_us = std::max(free_from_us[client], now_us - below(400));
    free_from_us[client] = now_us + 1 + below(400);
    const Command command = next(random, std::to_string(index));
    history.operations.push_back(
        {client, 0, call_us * 1000, (free_from_us[client] * 1000) - 1, command, server.run(command, now_us)});
  }
  for (std::uint32_t client = 0; client < traffic.clients; ++client)
    history.clients.push_back(std::to_string(client));
  return history;
}

TEST(ScriptKeys, AViolationStandsWhereNoOrderLetsAScriptReach) {
  const Command add{"EVAL",
                    "local id = redis.call('INCR', KEYS[1]) redis.call('SET', ARGV[1] .. id, 'v') return id",
                    "1", "n", "job:"};
  EXPECT_EQ(verdict_of(in_turn({{add, Integer{1}}, {{"GET", "job:1"}, Bulk{"v"}}})), "pass");
  EXPECT_EQ(verdict_of(in_turn({{add, Integer{1}}, {{"GET", "job:1"}, null_string}})), "wrong at 1");
  EXPECT_EQ(verdict_of(in_turn({{add, Integer{1}}, {add, Integer{1}}})), "wrong at 1");

  // No search can follow this one, but all its keys start alike.
  const Command random{"EVAL", "redis.call('SET', ARGV[1] .. math.random(2), 'v') return 1", "0", "job:"};
  const auto after_it = [&](const Command& command, const Reply& reply) {
    return verdict_of(in_turn({{random, Integer{1}}, {{"INCR", "n"}, Integer{1}}, {command, reply}}));
  };
  EXPECT_EQ(after_it({"INCR", "n"}, Integer{2}), "pass");
  EXPECT_EQ(after_it({"INCR", "n"}, Integer{1}), "wrong at 2");
  EXPECT_EQ(after_it({"GET", "job:3"}, Bulk{"v"}), "undecided");
}

TEST(ScriptClock, OneOffsetHoldsForTheWholeHistory) {
  const Command stamp = timed(in_ms, "return redis.call('SET', KEYS[1], now)", "k");
  const auto reads = [&](std::int64_t first_ms, std::int64_t second_ms) {
    const auto text = [](std::int64_t ms) { return Bulk{std::to_string((script_epoch_us / 1000) + ms)}; };
    const Reply ok = Status{"OK"};
    return in_turn(
        {{stamp, ok}, {{"GET", "k"}, text(first_ms)}, {stamp, ok}, {{"GET", "k"}, text(second_ms)}});
  };
  EXPECT_EQ(verdict_of(reads(0, 200)), "pass");
  EXPECT_EQ(verdict_of(reads(-700, -500)), "pass");
  EXPECT_EQ(verdict_of(reads(0, 0)), "undecided");
  EXPECT_EQ(verdict_of(reads(0, 250)), "undecided");
  History far_off = reads(86'400'000, 86'400'200);
  EXPECT_EQ(verdict_of(far_off), "undecided");
  far_off.header.epoch_ns.reset();
  EXPECT_EQ(verdict_of(far_off), "pass");
}

TEST(ScriptClock, AReplyThatCannotDependOnTheClockIsJudged) {
  const Command visit = timed(
      in_s, "redis.call('HSET', KEYS[1], 'seen', now) return redis.call('HINCRBY', KEYS[1], 'hits', 1)", "k");
  const auto after_visit = [&](const Command& command, const Reply& reply) {
    return verdict_of(in_turn({{visit, Integer{1}}, {command, reply}}));
  };
  EXPECT_EQ(after_visit(visit, Integer{2}), "pass");
  EXPECT_EQ(after_visit(visit, Integer{1}), "wrong at 1");
  EXPECT_EQ(after_visit({"HGET", "k", "hits"}, Bulk{"2"}), "wrong at 1");
  EXPECT_EQ(after_visit({"HLEN", "k"}, Integer{1}), "wrong at 1");
  // With a server's clock that is far off, each of these could be right.
  EXPECT_EQ(after_visit({"HGET", "k", "seen"}, Bulk{"5"}), "undecided");
  EXPECT_EQ(after_visit({"HSTRLEN", "k", "seen"}, Integer{1}), "undecided");
  EXPECT_EQ(after_visit({"EVAL", "return redis.call('HGET', KEYS[1], ARGV[1])", "1", "k", "seen"}, Bulk{"5"}),
            "undecided");
  EXPECT_EQ(
      verdict_of(in_turn(
          {{visit, Integer{1}}, {{"RENAME", "k", "l"}, Status{"OK"}}, {{"HGET", "l", "seen"}, Bulk{"5"}}})),
      "undecided");
  EXPECT_EQ(verdict_of(in_turn({{visit, Integer{1}},
                                {{"RPUSH", "l", "k"}, Integer{1}},
                                {{"SORT", "l", "BY", "nosort", "GET", "*->seen"}, Array{Bulk{"5"}}}})),
            "undecided");
}

// A ZADD trips a watch only if it changes the score.
TEST(ScriptClock, AWatchSeesAStoredTime) {
  const Command stamp = timed(in_us, "return redis.call('ZADD', KEYS[1], now % 2, 'm')", "k");
  const Reply ok = Status{"OK"};
  for (const Reply& outcome : {Reply(Array()), Reply(null_array)}) {
    const History history = in_turn({{stamp, Integer{1}},
                                     {{"WATCH", "k"}, ok},
                                     {stamp, Integer{0}},
                                     {{"MULTI"}, ok},
                                     {{"EXEC"}, outcome}});
    EXPECT_NE(verdict_of(history), "wrong at 4");
  }
}

constexpr std::string_view window_body =
    "redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - 20 * ms) local n = redis.call('ZCARD', KEYS[1]) "
    "if n < 5 then redis.call('ZADD', KEYS[1], now, ARGV[1]) redis.call('PEXPIRE', KEYS[1], 900) end return "
    "n";
constexpr std::string_view bucket_body =
    "local b = redis.call('HMGET', KEYS[1], 'n', 'at') "
    "local n = math.min(8, (b[1] or 8) + math.max(0, now - (b[2] or now)) / (4 * ms)) local ok = n >= 1 "
    "redis.call('HSET', KEYS[1], 'n', ok and n - 1 or n, 'at', now) return {ok and 1 or 0, n}";
constexpr std::string_view cell_rate_body =
    "local due = math.max(redis.call('GET', KEYS[1]) or now, now) + 3 * ms "
    "if due - now > 12 * ms then return due - now end redis.call('SET', KEYS[1], string.format('%d', due)) "
    "return 0";
constexpr std::string_view lease_body =
    "if tonumber(redis.call('HGET', KEYS[1], 'ends') or 0) > now then return 0 end "
    "redis.call('HSET', KEYS[1], 'ends', now + 7 * ms) return redis.call('HINCRBY', KEYS[1], 'fence', 1)";

TEST(ScriptClock, LimitersAndLeasesPassAndSpoilNoOtherKey) {
  const std::array units{std::string(in_ms) + "local ms = 1 ", std::string(in_us) + "local ms = 1000 "};
  std::uint32_t seed = 0;
  for (const std::string_view body : {window_body, bucket_body, cell_rate_body, lease_body}) {
    for (const std::string& unit : units) {
      const auto next = [&](std::minstd_rand& random, const std::string& name) {
        const auto roll = (random() >> 8U) % 20;
        if (roll == 0 && body == lease_body) return Command{"HGETALL", "a"};
        return roll == 1 ? Command{"INCR", "n"} : timed(unit, body, roll % 2 == 0 ? "a" : "b", name);
      };
      for (const std::int64_t skew_us : {0, 300'000}) {
        History history = simulate(++seed, {1500, 4, 300, skew_us}, next);
        EXPECT_EQ(verdict_of(history), "pass") << unit << body << skew_us;
        const auto counted = std::ranges::find(history.operations, Command{"INCR", "n"}, &Operation::command);
        counted->reply = Integer{0};
        EXPECT_EQ(verdict_of(history), "wrong at " + std::to_string(counted - history.operations.begin()));
      }
    }
  }
}

// Tries every order, with each millisecond of each interval as its reading.
bool has_order_and_readings(const std::vector<Operation>& operations, const ClockedServer& server) {
  for (auto next = operations.begin(); next != operations.end(); ++next) {
    if (std::ranges::any_of(operations,
                            [&](const Operation& other) { return other.return_ns < next->call_ns; }))
      continue;
    auto rest = operations;
    rest.erase(rest.begin() + (next - operations.begin()));
    for (const std::int64_t now_ns : {next->call_ns, next->return_ns}) {
      ClockedServer after = server;
      if (equivalent(after.run(next->command, now_ns / 1000), next->reply.value()) &&
          has_order_and_readings(rest, after))
        return true;
    }
  }
  return operations.empty();
}

Command clock_command(std::minstd_rand& random, const std::string& name) {
  const std::string_view key = (random() >> 8U) % 3 == 0 ? "b" : "a";
  const std::array<Command, 12> commands{
      timed(in_ms, "redis.call('HSET', KEYS[1], 'at', now) return redis.call('HINCRBY', KEYS[1], 'n', 1)",
            key),
      timed(in_ms, "return redis.call('HSET', KEYS[1], 'at', now % 2)", key),
      timed(in_ms, "return redis.call('HSETNX', KEYS[1], ARGV[1], now % 3)", key, "n"),
      timed(in_ms, "if now % 2 == 0 then redis.call('HINCRBY', KEYS[1], 'n', 1) end return 1", "b"),
      Command{"EVAL", "return redis.call('HSET', ARGV[1], 'n', redis.call('HGET', KEYS[1], 'at') or 0)", "1",
              "a", "b"},
      Command{"HGET", key, "at"},
      Command{"HGET", key, "n"},
      Command{"HGET", key, "n"},
      Command{"HINCRBY", key, "n", "1"},
      Command{"HLEN", key},
      Command{"COPY", "a", "b", "REPLACE"},
      Command{"HSET", key, "n", name}};
  return commands.at((random() >> 8U) % commands.size());
}

// An interval here is shorter than a millisecond, so its two ends give every reading that a script can tell.
TEST(Agreement, NoHistoryThatSomeReadingsExplainIsRefuted) {
  constexpr std::uint32_t count = 3000;
  std::map<std::string, std::uint32_t> verdicts;
  std::uint32_t valid_count = 0;
  for (std::uint32_t seed = 1; seed <= count; ++seed) {
    History history = simulate(seed * 7919, {3 + (seed % 4), 3, 400}, clock_command);
    Reply& reply = history.operations[seed / 4 % history.operations.size()].reply.value();
    if (seed % 3 == 0)
      reply = reply.is<Integer>() ? Reply(Integer{reply.as<Integer>()->value + 1}) : Reply(Bulk{"1"});
    const bool is_valid = has_order_and_readings(history.operations, ClockedServer());
    const std::string verdict = verdict_of(history).substr(0, 4);
    ASSERT_FALSE(is_valid && verdict == "wron") << format_history(history);
    valid_count += is_valid ? 1 : 0;
    ++verdicts[is_valid ? "valid " + verdict : verdict];
  }
  for (const auto& [verdict, times] : verdicts) std::cout << verdict << ": " << times << "\n";
  EXPECT_GE(verdicts["valid pass"], valid_count * 99 / 100);
  EXPECT_GE(verdicts["wron"], (count - valid_count) / 3);
}

Array strings(std::initializer_list<std::string_view> texts) {
  Array items;
  for (const std::string_view text : texts) items.emplace_back(Bulk{std::string(text)});
  return items;
}

TEST(Scripts, ReturnSeveralSetsEachInItsOwnOrder) {
  const auto verdict = [](std::string_view last) {
    return verdict_of(
        in_turn({{{"SADD", "s", "a", "b", "c", "d", "e", "f", "g"}, Integer{7}},
                 {{"SADD", "t", "a", "b", "c", "d", "e", "f", "h"}, Integer{7}},
                 {{"EVAL", "return {redis.call('SMEMBERS', KEYS[1]), redis.call('SMEMBERS', KEYS[2])}", "2",
                   "s", "t"},
                  Array{strings({"g", "f", "e", "d", "c", "b", "a"}),
                        strings({"b", "a", "h", "d", "c", "f", last})}}}));
  };
  EXPECT_EQ(verdict("e"), "pass");
  EXPECT_EQ(verdict("g"), "wrong at 2");
}

TEST(Scripts, EncodeMembersInTheOrderThatALaterReplyShows) {
  const auto verdict = [](std::string_view server, const std::string& shown) {
    const std::string_view source =
        "redis.call('SET', KEYS[1], cjson.encode({a = {1, 2}, b = {c = '},\"', d = 4}}))";
    History history = in_turn({{{"EVAL", source, "1", "k"}, null_string}, {{"GET", "k"}, Bulk{shown}}});
    history.header.server = server;
    return verdict_of(history);
  };
  const std::string forward = R"({"a":[1,2],"b":{"c":"},\"","d":4}})";
  const std::string backward = R"({"b":{"d":4,"c":"},\""},"a":[1,2]})";
  EXPECT_EQ(verdict("valkey 9.1.0", forward), "pass");
  EXPECT_EQ(verdict("valkey 9.1.0", backward), "pass");
  EXPECT_EQ(verdict("valkey 9.1.0", R"({"a":[2,1],"b":{"c":"},\"","d":4}})"), "undecided");
  EXPECT_EQ(verdict("valkey 9.1.0", R"({"a":[1,2],"b":{"c":"},\""},"d":4})"), "undecided");
  // Redis hashes short strings as Lua does, so the order is known.
  EXPECT_TRUE(verdict("redis 7.0.15", forward) == "wrong at 1" ||
              verdict("redis 7.0.15", backward) == "wrong at 1");
}

TEST(Scripts, ReadEveryTimeToLiveThatASlowWriteLeavesOpen) {
  const Command limit{"EVAL", "return {redis.call('INCR', KEYS[1]), redis.call('PTTL', KEYS[1]) + 1}", "1",
                      "k"};
  const auto verdict = [&](std::int64_t count) {
    History history = in_turn(
        {{{"SET", "k", "0", "PX", "1000"}, Status{"OK"}}, {limit, Array{Integer{count}, Integer{920}}}});
    history.operations[0].return_ns = 50'000'000;
    return verdict_of(history);
  };
  EXPECT_EQ(verdict(1), "pass");
  EXPECT_EQ(verdict(2), "wrong at 1");
}

}  // namespace
}  // namespace redlin
