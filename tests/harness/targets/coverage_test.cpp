// --require, --skip and --hash-tag, and targets that lack features or connections.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>

#include "harness/runner/coverage.h"
#include "harness/runner/run_statistics.h"
#include "histories/workload/coverage_names.h"
#include "histories/workload/key_prefix.h"
#include "protocol/command_table.h"
#include "tests/harness/targets/proxy.h"
#include "tests/support/shell.h"

namespace redlin::test {
namespace {

const std::string few_rounds = "redlin run --seed 1 --rounds 80 --shrink-time 0 ";

TEST(CoverageNames, AreTakenInAnyCaseAndCheckedUpFront) {
  EXPECT_EQ(coverage_name(" expire  nx"), "EXPIRE NX");
  EXPECT_EQ(coverage_name("SCRIPTS"), "scripts");
  EXPECT_EQ(coverage_name("lua CJSON"), "Lua cjson");
  const Shell shell;
  EXPECT_ENDED(shell(few_rounds + "--skip lmpopp"), 2, "Similar: LMPOP");
  EXPECT_ENDED(shell(few_rounds + "--skip get"), 2, "GET cannot be skipped");
  EXPECT_ENDED(shell(few_rounds + "--skip watch --require WATCH"), 2, "WATCH cannot be tested");
  EXPECT_ENDED(shell(few_rounds + "--skip scripts --require evalsha"), 2, "EVALSHA cannot be tested");
  EXPECT_ENDED(shell(few_rounds + "--require shutdown"), 2, "not a name that redlin knows");
}

TEST(Skip, KeepsEveryTraceOfItFromTheServer) {
  RedisServer server;
  const Shell shell;
  const Ended ended = shell(few_rounds + "--skip expiry,blocking,databases --skip RPUSH,ping,config,watch" +
                            " --target " + server.url());
  EXPECT_ENDED(ended, 0, "Pass, without WATCH, expiry, blocking, databases or field expiry");
  EXPECT_ENDED(ended, 0, "--skip expiry,blocking,databases --skip RPUSH,ping,config,watch");
  // These also count refused calls, and those from scripts.
  const std::string calls = info_of(server, "commandstats");
  for (const char* name : {"expire", "pexpire", "ttl", "setex", "blpop", "bzpopmin", "select", "move",
                           "rpush", "config|get", "watch", "unwatch"})
    EXPECT_THAT(calls, testing::Not(testing::HasSubstr("cmdstat_" + std::string(name) + ":")));
  EXPECT_THAT(calls, testing::HasSubstr("cmdstat_eval:"));
}

TEST(Require, FailsOnWhatIsRefusedAndOnlyThen) {
  RedisServer server;
  server.call({"ACL", "SETUSER", "default", "-eval"});
  const Shell shell;
  const std::string run = few_rounds + "--target " + server.url();
  const Ended passed = shell(run + " --require transactions,hset --out first");
  EXPECT_ENDED(passed, 0, "Pass, without scripts");
  EXPECT_ENDED(passed, 0, "EVAL: NOPERM");
  EXPECT_ENDED(passed, 0, "--require transactions,hset");
  EXPECT_ENDED(shell("redlin merge first"), 0, "Pass, without scripts");
  const Ended failed = shell(run + " --require Scripts --json");
  EXPECT_ENDED(failed, 1, R"("identity":"missing-feature scripts")");
  EXPECT_ENDED(failed, 1, "the result was: NOPERM");
  shell.folder().write("allowed", "missing-feature scripts: denied on purpose\n");
  EXPECT_ENDED(shell(run + " --require scripts --allow allowed"), 0, "1 allowed");
  EXPECT_ENDED(shell(run + " --require flushall"), 2, "needs --spawn");
  EXPECT_ENDED(shell(few_rounds + "--workload bank --require blocking"), 3, "no round exercised it");
}

TEST(LostFeatures, AreThoseThatOnlyTheBaselineHas) {
  const Lack refused{Lack::Cause::refused, "ERR no", "PROBE"};
  Capabilities baseline;
  baseline.add_lack("LMPOP", refused);
  Capabilities target = with_skipped(baseline, std::vector<std::string>{"COPY"});
  for (const char* name : {"EXEC", "EVAL", "EVALSHA", "EXPIRE NX", "LCS", "LCS IDX", "FLUSHDB"})
    target.add_lack(name, refused);
  std::vector<std::string> lost;
  for (const Anomaly& anomaly : lost_features(target, baseline)) lost.push_back(anomaly.commands.at(0));
  EXPECT_THAT(lost, testing::UnorderedElementsAre("transactions", "scripts", "EXPIRE NX", "LCS"));
}

TEST(Aborts, ThatWereProvokedButNeverSeenAreNoPass) {
  const auto why_no_pass = [](std::string_view written, std::int64_t write_return_ns, const Reply& outcome) {
    const Reply ok = Status{"OK"};
    return RunStatistics::of(
               {.history = {.clients = {"1", "2"},
                            .operations = {{0, 0, 10, 20, {"WATCH", "k"}, ok},
                                           {1, 0, 30, write_return_ns, {"SET", written, "1"}, ok},
                                           {0, 0, 50, 60, {"MULTI"}, ok},
                                           {0, 0, 70, 80, {"EXEC"}, outcome}}}})
        .why_no_pass();
  };
  EXPECT_THAT(why_no_pass("k", 40, Array{}), testing::HasSubstr("no EXEC aborted"));
  EXPECT_EQ(why_no_pass("k", 40, Null{}), "");
  EXPECT_EQ(why_no_pass("other", 40, Array{}), "");
  EXPECT_EQ(why_no_pass("k", 75, Array{}), "");
}

// Each database of the server is a shard. As nutcracker does, it routes by the first key, and hangs up on
// whatever it cannot route.
Proxy::Handler sharding(bool honours_tags) {
  return [honours_tags](const Command& sent, Client& upstream) -> std::optional<Reply> {
    if (sent == Command{"PING"}) return Status{"PONG"};
    const CommandSpec* spec = find_command(sent.args());
    if (spec == nullptr || !spec->accepts_count(sent.size()) || spec->family == Family::transaction ||
        spec->has(CommandSpec::blocking) || (spec->name == "TOUCH" && sent.size() > 2))
      return std::nullopt;
    const auto uses = key_uses(*spec, sent.args());
    if (uses.empty()) return std::nullopt;
    std::string_view key = sent[uses.front().position];
    if (honours_tags && key.find('}') != std::string_view::npos) key = key.substr(0, key.find('}'));
    upstream.call({"SELECT", std::to_string(std::hash<std::string_view>()(key) % 3)});
    return upstream.call(sent);
  };
}

TEST(ShardingProxy, NeedsAHashTagAndIsThenTestedOnAllElse) {
  RedisServer server;
  server.call({"SET", "precious", "1"});
  const Shell shell;
  const Proxy proxy(server.port(), sharding(true));
  const std::string run = few_rounds + "--target " + proxy.url();
  EXPECT_ENDED(shell(run), 2, "Pass --hash-tag");
  const Ended ended = shell(run + " --hash-tag --json");
  EXPECT_ENDED(ended, 0, R"("untested_features":["transactions","blocking"])");
  EXPECT_ENDED(ended, 0, R"("TOUCH with 2 arguments":"the server closed the connection")");
  EXPECT_GT(json_number(ended.output, "scripts"), 50);
  const Proxy without_tags(server.port(), sharding(false));
  EXPECT_ENDED(shell(few_rounds + "--hash-tag --target " + without_tags.url()), 2, "even if they share");
  EXPECT_THAT(info_of(server, "keyspace"), testing::MatchesRegex("# Keyspace..db0:keys=1,[^:]*"));

  server.call({"CONFIG", "SET", "maxmemory", "20mb"});
  EXPECT_ENDED(shell(run + " --hash-tag"), 2, "a shard of");
}

TEST(Fake, WithEveryDatabaseAndNoInfoIsTestedWhileItIsEmpty) {
  RedisServer server;
  const Proxy fake(server.port(), [](const Command& sent, Client& upstream) -> std::optional<Reply> {
    if (sent[0] == "SELECT") return Status{"OK"};
    if (sent[0] == "INFO" || sent[0] == "CONFIG" ||
        (sent[0] == "EVAL" && sent[1].find("INFO") != sent[1].npos))
      return Error{"ERR unknown command"};
    return upstream.call(sent);
  });
  const Shell shell;
  const std::string run = few_rounds + "--workload bank --target " + fake.url();
  EXPECT_ENDED(shell(run), 0, "SELECT: answered OK, to no effect");
  server.call({"SET", "precious", "1"});
  EXPECT_ENDED(shell(run), 2, "--assume-room");
}

TEST(ConnectionLimit, OfRedisIsSharedWithItsOwnClients) {
  RedisServer server({"--maxclients", "13"});
  EXPECT_ENDED(Shell()("redlin run --seed 1 --rounds 300 --faults cut --target " + server.url()), 0,
               "connections at once");
  EXPECT_THAT(info_of(server, "stats"), testing::HasSubstr("rejected_connections:0"));
}

TEST(ConnectionLimit, OfAServerThatJustHangsUpHoldsForManyThreads) {
  const RedisServer server;
  const auto seats = std::make_shared<int>();
  const Proxy proxy(server.port(),
                    [all = std::weak_ptr(seats), seat = std::shared_ptr<int>()](
                        const Command& sent, Client& upstream) mutable -> std::optional<Reply> {
                      if (!seat && all.use_count() > 4) return std::nullopt;
                      seat = all.lock();
                      return upstream.call(sent);
                    });
  const auto target = open_target({.targets = {proxy.url()}});
  ASSERT_THAT(target->info().capabilities.clients_max, testing::AllOf(testing::Ge(3U), testing::Le(4U)));
  const std::vector<Pipeline> client{{.commands = {{"INCR", "n"}}}, {.phase = 1, .commands = {{"GET", "n"}}}};
  std::atomic<int> whole_rounds = 0;
  {
    std::vector<std::jthread> threads(6);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int round = 0; round < 10; ++round) {
          const Program program =
              with_key_prefix({.clients = {client, client, client}}, target->fresh_prefix());
          const Recording recording = play_program(*target, program, 0);
          whole_rounds +=
              !recording.server_failure && recording.history.operations.back().reply == Reply(Bulk{"3"});
        }
      });
    }
  }
  EXPECT_EQ(whole_rounds, 60);
}

}  // namespace
}  // namespace redlin::test
