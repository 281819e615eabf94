// What the agreement test's small histories do not reach: restarts, budgets, gaps, and long or hard
// histories.
#include "checker/redis/history_check.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <random>
#include <set>

#include "histories/format/history_file.h"
#include "tests/checker/redis/scattered.h"

namespace redlin {
namespace {

const Reply ok = Status{"OK"};

class Script {
 public:
  // Each operation has returned before the next is called.
  Script& then(std::uint32_t client, Command command, Reply reply) {
    now_ns_ += 10;
    history.operations.push_back({client, 0, now_ns_, now_ns_ + 5, std::move(command), std::move(reply)});
    return *this;
  }
  Script& lose(std::uint32_t client, Command command) {
    history.operations.push_back(
        {client, 0, now_ns_ += 10, never_ns, std::move(command), std::nullopt, true});
    return *this;
  }
  Script& restart(Durability durability) {
    now_ns_ += 10;
    history.header.durability = durability;
    history.events.push_back({Event::Kind::restart, now_ns_, now_ns_ + 5});
    return *this;
  }
  History history{.header = {.server = "redis 7.0.15"}};

 private:
  std::int64_t now_ns_ = 0;
};

bool passes(const History& history, const CheckOptions& options = {}) {
  const auto judgement = check_history(history, options);
  if (const auto* unjudged = std::get_if<checker::Undecided>(&judgement)) ADD_FAILURE() << unjudged->reason;
  return std::holds_alternative<checker::Linearizable>(judgement);
}

std::string why_undecided(const History& history, const CheckOptions& options = {}) {
  const auto judgement = check_history(history, options);
  const auto* unjudged = std::get_if<checker::Undecided>(&judgement);
  return unjudged != nullptr ? unjudged->reason : "decided";
}

const CheckOptions frontier_search_only{.search = {.reductions = {.witness_search = false}}};

TEST(MissingCommands, AreNotSuggestedByOneOfALaterRelease) {
  Script script;
  script
      .then(0, {"CLIENT", "SETINFO", "LIB-NAME", "x"},
            Error{"ERR unknown subcommand 'SETINFO'. Try CLIENT HELP."})
      .then(0, {"EVAL", "redis.pcall('SET', KEYS[1], 1) return 1", "1", "k"}, Integer{1})
      .then(0, {"GET", "k"}, null_string);
  EXPECT_FALSE(passes(script.history));
}

TEST(Restart, KeepsWhatItsDurabilityPromises) {
  struct Case {
    Durability durability;
    Array seen;
    bool valid;
  };
  const Reply one = Bulk{"1"};
  const Reply two = Bulk{"2"};
  for (const auto& [durability, seen, valid] : std::vector<Case>{
           {Durability::acknowledged, {two, two}, true},
           {Durability::acknowledged, {one, one}, false},
           {Durability::snapshot, {two, two}, true},
           {Durability::snapshot, {one, one}, true},
           {Durability::snapshot, {null_string, null_string}, true},
           {Durability::snapshot, {two, one}, false},
       }) {
    Script script;
    script.then(0, {"MSET", "a", "1", "b", "1"}, ok).then(0, {"MSET", "a", "2", "b", "2"}, ok);
    script.restart(durability).then(1, {"MGET", "a", "b"}, seen);
    EXPECT_EQ(passes(script.history), valid);
    EXPECT_EQ(passes(script.history, frontier_search_only), valid);
  }
}

TEST(Restart, CannotLoseWhatAnEarlierRestartKept) {
  Script script;
  script.then(0, {"SET", "a", "1"}, ok).restart(Durability::snapshot).then(1, {"GET", "a"}, Bulk{"1"});
  script.restart(Durability::snapshot).then(2, {"GET", "a"}, null_string);
  EXPECT_FALSE(passes(script.history, frontier_search_only));
}

TEST(Restart, EmptiesTheScriptCache) {
  const std::string sha1 = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db";
  for (const bool kept : {false, true}) {
    Script script;
    script.then(0, {"SCRIPT", "LOAD", "return 1"}, Bulk{sha1}).restart(Durability::acknowledged);
    script.then(1, {"EVALSHA", sha1, "0"}, kept ? Reply(Integer{1}) : Reply(Error{"NOSCRIPT"}));
    EXPECT_EQ(passes(script.history, frontier_search_only), !kept);
  }
}

TEST(Verdict, NamesTheFirstImpossibleReplyAndWhatIsAllowed) {
  Script script;
  script.then(0, {"SET", "a", "1"}, ok).then(1, {"INCR", "a"}, Integer{3}).then(0, {"GET", "a"}, null_string);
  const auto failed = std::get<RedisViolation>(check_history(script.history, frontier_search_only));
  EXPECT_EQ(failed.culprit, 1);
  EXPECT_EQ(failed.allowed, std::vector<Reply>{Integer{2}});
  EXPECT_EQ(failed.order, std::vector<OperationIndex>{0});
}

TEST(Verdict, AnUnknownCommandIsUndecidedUnlessAViolationCameFirst) {
  Script script;
  script.then(0, {"GET", "a"}, null_string).then(0, {"PFCOUNT", "s"}, Integer{0});
  EXPECT_NE(why_undecided(script.history).find("PFCOUNT"), std::string::npos);
  script.history.operations[0].reply = Bulk{"1"};
  EXPECT_FALSE(passes(script.history));
}

TEST(Verdict, AScriptThatCannotBeJudgedHidesNoViolationOnAnotherKey) {
  Script script;
  script.history.header.script_cache_unknown = true;
  script.then(0, {"EVALSHA", std::string(40, 'f'), "1", "a"}, Integer{1});
  script.then(1, {"SET", "b", "1"}, ok).then(1, {"GET", "b"}, null_string);
  const auto failed = std::get<RedisViolation>(check_history(script.history));
  EXPECT_EQ(failed.culprit, 2);
  EXPECT_TRUE(failed.on_one_key);
}

TEST(Verdict, BlamesNoReadForWhatCodeOutsideTheHistoryMayHaveWritten) {
  const std::string sha1(40, 'f');
  const std::vector<std::pair<Command, Reply>> writers{
      {{"EVALSHA", sha1, "1", "a"}, Integer{1}},
      {{"EVALSHA", sha1, "0"}, Error{"ERR halfway"}},
      {{"MOD.SET", "a", "1"}, ok},
      {{"FCALL", "f", "0"}, Integer{1}},
      {{"FCALL", "f", "0"}, Error{"ERR halfway"}},
      {{"EVAL", "return redis.call('MOD.SET', KEYS[1], 1)", "1", "a"}, ok},
      {{"EVAL", "redis.pcall('MOD.SET', KEYS[1], 1)", "1", "a"}, null_string}};
  const std::vector<std::pair<Command, Reply>> idlers{
      {{"EVALSHA", sha1, "1", "a"}, Error{"NOSCRIPT No matching script."}},
      {{"FCALL", "f", "1", "a"}, Error{"ERR Function not found"}},
      {{"EVAL", "redis.pcall('NOSUCH', KEYS[1], 1)", "1", "a"}, null_string}};
  const auto judge_read_after = [](const Command& command, const std::optional<Reply>& reply) {
    Script script;
    script.history.header.script_cache_unknown = true;
    reply ? script.then(0, command, *reply) : script.lose(0, command);
    return check_history(script.then(1, {"GET", "a"}, Bulk{"1"}).history);
  };
  for (const auto& [command, reply] : writers) {
    EXPECT_TRUE(std::holds_alternative<checker::Undecided>(judge_read_after(command, reply))) << command[1];
    EXPECT_TRUE(std::holds_alternative<checker::Undecided>(judge_read_after(command, std::nullopt)))
        << command[1];
  }
  for (const auto& [command, reply] : idlers)
    EXPECT_TRUE(std::holds_alternative<RedisViolation>(judge_read_after(command, reply))) << command[1];
}

// Each was recorded from a correct server, and turns on something that the history does not show.
TEST(Verdict, IsNoAnomalyForWhatOnlyTheServerKnows) {
  std::size_t count = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(REDLIN_SOURCE_DIR "/tests/checker/redis/histories")) {
    EXPECT_FALSE(std::holds_alternative<RedisViolation>(check_history(read_history(entry.path()))))
        << entry.path();
    ++count;
  }
  EXPECT_GE(count, 30U);
}

TEST(Verdict, StandsWhereAScriptOnlyAsksWhetherACallFailed) {
  for (const char* source :
       {"local r = redis.pcall('INCR', KEYS[1]) if r.err then return 0 end",
        "local r = redis.pcall('INCR', KEYS[1]) if type(r) == 'table' and r['err'] then return 0 end",
        "local ok = pcall(redis.call, 'INCR', KEYS[1]) return 0", "redis.call('PUBLISH', 'c', 1) return 0",
        "local t = {'b', 'a'} table.sort(t) return 0"}) {
    for (const int reply : {0, 7}) {
      Script script;
      script.then(0, {"SET", "a", "x"}, ok).then(0, {"EVAL", source, "1", "a"}, Integer{reply});
      EXPECT_EQ(passes(script.history), reply == 0) << source;
    }
  }
}

TEST(Verdict, IsQuickOnManyScoresThatAreZeroWithEitherSign) {
  std::vector<std::string> add{"ZADD", "z"};
  Array rows;
  for (int member = 1000; member < 1500; ++member) {
    add.insert(add.end(), {"0", std::to_string(member)});
    rows.insert(rows.end(), {Bulk{add.back()}, Bulk{member % 3 == 0 ? "-0" : "0"}});
  }
  Script script;
  script.then(0, Command(std::span<const std::string>(add)), Integer{500});
  EXPECT_TRUE(passes(script.then(0, {"ZRANGE", "z", "0", "-1", "WITHSCORES"}, rows).history));
  rows.back() = Bulk{"1"};
  EXPECT_FALSE(passes(script.then(0, {"ZRANGE", "z", "0", "-1", "WITHSCORES"}, rows).history));
}

TEST(Verdict, NoServerHasCachedAScriptNamedAllZeros) {
  Script script;
  script.history.header.script_cache_unknown = true;
  script.then(0, {"MSET", "a", "1", "b", "1"}, ok).lose(0, {"EVALSHA", std::string(40, '0'), "1", "a"});
  script.then(1, {"GET", "a"}, Bulk{"2"});
  EXPECT_FALSE(passes(script.history));
}

// The script makes the whole history unjudgeable, so only one key alone can fail it.
TEST(Verdict, ALostTransactionMayHaveAbortedBeforeALaterCommandRan) {
  for (const auto& [seen, possible] : {std::pair{"1", true}, {"11", true}, {"12", false}}) {
    Script script;
    script.history.header.script_cache_unknown = true;
    script.then(0, {"EVALSHA", std::string(40, 'f'), "1", "a"}, Integer{1});
    script.then(1, {"SET", "b", "0"}, ok)
        .then(1, {"WATCH", "a"}, ok)
        .then(1, {"MULTI"}, ok)
        .then(1, {"INCRBY", "b", "10"}, Status{"QUEUED"});
    script.lose(1, {"EXEC"}).lose(1, {"INCR", "b"}).then(2, {"GET", "b"}, Bulk{seen});
    EXPECT_EQ(std::holds_alternative<RedisViolation>(check_history(script.history)), !possible) << seen;
  }
}

Command mixed_command(std::minstd_rand& random, const std::string& fresh) {
  const auto name = "name" + std::to_string(random() % 3);
  const auto count = "count" + std::to_string(random() % 3);
  const std::vector<Command> commands{
      {"SET", name, fresh}, {"GET", name}, {"INCRBY", count, fresh}, {"MGET", name, count}};
  return commands[random() % commands.size()];
}

void expect_pass_until_spoiled(History history, std::string_view name, const Reply& wrong,
                               std::initializer_list<CheckOptions> ways = {{}, frontier_search_only}) {
  for (const auto& options : ways) EXPECT_TRUE(passes(history, options));
  auto late = history.operations.end() - static_cast<std::ptrdiff_t>(history.operations.size() / 10);
  late = std::find_if(late, history.operations.end(),
                      [&](const Operation& operation) { return operation.command[0] == name; });
  late->reply = wrong;
  for (const auto& options : ways) {
    const auto judgement = check_history(history, options);
    ASSERT_TRUE(std::holds_alternative<RedisViolation>(judgement)) << name;
    EXPECT_EQ(std::get<RedisViolation>(judgement).culprit, late - history.operations.begin());
  }
}

const Reply never_written = Bulk{"0"};

TEST(HardHistory, ManyClients) {
  expect_pass_until_spoiled(scattered({32, 4000}, mixed_command), "GET", never_written);
}

TEST(HardHistory, DeepPipelines) {
  expect_pass_until_spoiled(scattered({2, 2000, 100}, mixed_command), "GET", never_written);
}

// Too hard for the frontier search, and long enough to be replayed on a second thread.
TEST(HardHistory, ManyPipelines) {
  const auto history = scattered({8, 10'000, 16}, [](std::minstd_rand& random, const std::string& fresh) {
    const auto key = [&](const char* kind) { return kind + std::to_string(random() % 8); };
    const std::vector<Command> commands{{"SET", key("name"), fresh},
                                        {"GET", key("name")},
                                        {"INCRBY", key("count"), fresh},
                                        {"MGET", key("name"), key("count")},
                                        {"PING"}};
    return commands[random() % commands.size()];
  });
  expect_pass_until_spoiled(history, "GET", never_written, {CheckOptions{}});
  expect_pass_until_spoiled(history, "INCRBY", Integer{-1}, {CheckOptions{}});
  expect_pass_until_spoiled(history, "PING", ok, {CheckOptions{}});
}

TEST(HardHistory, ManyLostReplies) {
  auto history = scattered({8, 12'000}, mixed_command);
  for (std::size_t index = 0; index < history.operations.size() * 8 / 10; index += 20) {
    auto& operation = history.operations[index];
    operation = {static_cast<std::uint32_t>(8 + (index / 20)),
                 0,
                 operation.call_ns,
                 never_ns,
                 operation.command,
                 std::nullopt,
                 true};
  }
  expect_pass_until_spoiled(history, "GET", never_written, {CheckOptions{}});
}

// A write that hides behind another still needs its client's earlier commands placed first.
TEST(HardHistory, BlindWritesInShortPipelines) {
  const auto blind_command = [](std::minstd_rand& random, const std::string& fresh) {
    const auto key = std::to_string(random() % 4);
    const auto other = std::to_string(random() % 4);
    const std::vector<Command> commands{{"SET", key, fresh},
                                        {"MSET", key, fresh, other, fresh},
                                        {"INCR", key},
                                        {"GET", key},
                                        {"MGET", key, other}};
    return commands[random() % commands.size()];
  };
  for (std::uint32_t seed = 0; seed < 1000; ++seed) {
    ASSERT_TRUE(
        passes(scattered({3 + (seed % 2), 80, 2 + (seed % 3), seed}, blind_command), frontier_search_only))
        << seed;
  }
}

TEST(HardHistory, OrderHiddenInAGrowingList) {
  const auto history = scattered({8, 12000}, [](std::minstd_rand& random, const std::string& fresh) {
    if (random() % 4 != 0) return Command{"PING"};
    return random() % 5 < 3 ? Command{"RPUSH", "queue", "job" + fresh} : Command{"LPOP", "queue"};
  });
  expect_pass_until_spoiled(history, "LPOP", never_written, {CheckOptions{}});
}

// No reply before the last shows that all the pushes came first, and each order leaves another list.
TEST(HardHistory, APipelineThatIsOvertakenByALaterOne) {
  constexpr int depth = 20;
  History history{.header = {.server = "redis 7.0.15"}, .clients = {"0", "1"}};
  std::deque<std::string> list;
  const auto push = [&](std::int64_t call_ns, std::int64_t return_ns) {
    list.push_back(std::to_string(list.size()));
    history.operations.push_back(
        {1, 0, call_ns, return_ns, {"RPUSH", "l", list.back()}, Integer{std::ssize(list)}});
  };
  for (int count = 0; count < depth; ++count) push(0, 5);
  for (int count = 0; count < depth; ++count) push(20, 110);
  for (int count = 0; count < depth; ++count) {
    history.operations.push_back({0, 0, 10, 100, {"LMOVE", "l", "l", "LEFT", "RIGHT"}, Bulk{list.front()}});
    std::ranges::rotate(list, list.begin() + 1);
  }
  Array items;
  for (const std::string& item : list) items.emplace_back(Bulk{item});
  history.operations.push_back({1, 0, 120, 130, {"LRANGE", "l", "0", "-1"}, items});
  EXPECT_TRUE(passes(history));
}

TEST(HardHistory, ManyWorkersThatAllTimeOut) {
  constexpr std::int64_t second_ns = 1'000'000'000;
  constexpr std::uint32_t workers = 60;
  History history{.header = {.server = "redis 7.0.15"}};
  for (std::uint32_t client = 0; client < workers; ++client)
    history.operations.push_back({client, 0, client, second_ns + client, {"BLPOP", "jobs", "1"}, null_array});
  EXPECT_TRUE(passes(history));
  history.operations.push_back({workers, 0, 1000, 2000, {"RPUSH", "jobs", "a"}, Integer{1}});
  EXPECT_FALSE(passes(history));
}

TEST(Budget, OneScriptCannotBuildPastIt) {
  Script script;
  script.then(0, {"EVAL", "for i = 1, 1e6 do redis.call('SET', i, ('x'):rep(1e6) .. i) end", "0"},
              null_string);
  EXPECT_EQ(why_undecided(script.history, {{.memory_bytes = 20'000'000}}), "the search ran out of memory");
}

TEST(Budget, KeepsAViolationThatWasProvedBeforeItEnded) {
  Script script;
  for (int value = 0; value < 300; ++value) script.then(0, {"SET", "k", std::to_string(value)}, Status{"OK"});
  script.then(1, {"GET", "k"}, Bulk{"298"});
  std::set<bool> on_one_key;
  for (std::uint64_t steps = 0; steps < 20'000; steps += 100) {
    const auto verdict = check_history(script.history, {{.steps = steps}});
    if (std::holds_alternative<checker::Undecided>(verdict)) continue;
    EXPECT_EQ(std::get<RedisViolation>(verdict).culprit, 300U);
    on_one_key.insert(std::get<RedisViolation>(verdict).on_one_key);
  }
  EXPECT_EQ(on_one_key.size(), 2U) << "with few steps, the order before the violation is not found";
}

TEST(Budget, EachLimitEndsTheSearchUndecided) {
  const auto history = scattered({32, 4000}, mixed_command);
  const std::atomic<bool> cancelled = true;
  for (const auto algorithm : {checker::Algorithm::fast, checker::Algorithm::plain}) {
    EXPECT_EQ(why_undecided(history, {{.algorithm = algorithm, .time = {}}}), "the search ran out of time");
    EXPECT_EQ(why_undecided(history, {{.algorithm = algorithm, .memory_bytes = 1000}}),
              "the search ran out of memory");
    EXPECT_EQ(why_undecided(history, {{.algorithm = algorithm, .cancel = &cancelled}}),
              "the search was cancelled");
  }
}

}  // namespace
}  // namespace redlin
