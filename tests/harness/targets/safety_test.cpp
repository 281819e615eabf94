// What redlin must not do to a server that holds somebody's data.
#include <gmock/gmock.h>

#include <csignal>

#include "harness/runner/run_loop.h"
#include "histories/format/history_file.h"
#include "histories/workload/lua_state_changes.h"
#include "protocol/text.h"
#include "tests/support/shell.h"

namespace redlin::test {
namespace {

constexpr std::int64_t cached_keys = 20'000;

void save_program(const Shell& shell, std::vector<Command> commands) {
  shell.folder().write(
      "saved.jsonl", format_history({.program = Program{.clients = {{{.commands = std::move(commands)}}}}}));
}

// Fills the server, and sets its limit so far above what it then uses.
void fill_cache(RedisServer& server, std::int64_t room_bytes, std::string_view policy = "allkeys-lru") {
  server.call(
      {"EVAL", "for i=1,ARGV[1] do redis.call('SET','cached:'..i,i) end", "0", std::to_string(cached_keys)});
  const std::int64_t used_bytes = server.call({"MEMORY", "STATS"}).as<Array>()->at(3).as<Integer>()->value;
  server.call(
      {"CONFIG", "SET", "maxmemory-policy", policy, "maxmemory", std::to_string(used_bytes + room_bytes)});
}

std::int64_t key_count(RedisServer& server) { return server.call({"DBSIZE"}).as<Integer>()->value; }

bool has_played_rounds(RedisServer& server) {
  return info_of(server, "keyspace").find("db1:") != std::string::npos &&
         info_of(server, "commandstats").find("cmdstat_reset") != std::string::npos;
}

TEST(FullCache, KeepsEveryKey) {
  const struct {
    std::vector<std::string_view> denied;
    const char* policy;
    const char* message;
  } cases[] = {{{}, "allkeys-lru", "make it evict keys"},
               {{}, "noeviction", "refuse its clients' writes"},
               {{"-info"}, "allkeys-random", "make it evict keys"},
               {{"-config"}, "allkeys-lfu", "make it evict keys"},
               {{"-info", "-config"}, "allkeys-lru", "--assume-room"}};
  const Shell shell;
  save_program(shell, {{"SET", "k", "1"}});
  for (const auto& [denied, policy, message] : cases) {
    RedisServer server;
    fill_cache(server, 500'000, policy);
    for (const std::string_view rule : denied) server.call({"ACL", "SETUSER", "default", rule});
    for (const std::string command :
         {"run --rounds 300", "replay saved.jsonl",
          "run --rounds 9 --scenario " REDLIN_SOURCE_DIR "/examples/scenarios/rate_limiter_broken.lua"}) {
      EXPECT_ENDED(shell("redlin " + command + " --target " + server.url()), 2, message);
    }
    EXPECT_EQ(key_count(server), cached_keys) << policy;
  }
}

TEST(FullCache, IsFoundBehindAnyUrl) {
  const RedisServer roomy;
  RedisServer full;
  fill_cache(full, 500'000);
  EXPECT_ENDED(Shell()("redlin run --rounds 300 --target " + roomy.url() + " --target " + full.url()), 2,
               full.url());
  EXPECT_EQ(key_count(full), cached_keys);
}

TEST(RoomyCache, IsTestedButNotAskedForMuchMemory) {
  RedisServer server;
  fill_cache(server, 40'000'000);
  const Shell shell;
  EXPECT_ENDED(shell("redlin run --seed 1 --rounds 150 --target " + server.url()), 0, "Pass");
  for (const Command& command : std::vector<Command>{{"SETRANGE", "k", "50000000", "x"},
                                                     {"SETBIT", "k", "400000000", "1"},
                                                     {"BITFIELD", "k", "SET", "i64", "#6000000", "1"},
                                                     {"SRANDMEMBER", "k", "-9000000"}}) {
    save_program(shell, {command});
    EXPECT_ENDED(shell("redlin replay saved.jsonl --target " + server.url()), 3, "of the server's memory");
  }
  server.call({"ACL", "SETUSER", "default", "-info", "-config"});
  EXPECT_ENDED(shell("redlin run --seed 1 --rounds 50 --assume-room --target " + server.url()), 0, "Pass");
  EXPECT_EQ(key_count(server), cached_keys);
}

TEST(RoomyCache, ThatBeginsToEvictEndsTheRunWithNoVerdict) {
  RedisServer server;
  const Shell shell;
  const pid_t redlin = shell.start("exec $REDLIN run --seed 1 --time 1h --target " + server.url());
  EXPECT_TRUE(eventually([&] { return has_played_rounds(server); }));
  server.call({"CONFIG", "SET", "maxmemory-policy", "allkeys-random", "maxmemory", "1"});
  EXPECT_ENDED(shell.wait_for(redlin), 2, "began to evict");
}

TEST(RoomyCache, ThatEvictsBetweenTwoChecksIsNotBlamedForALostWrite) {
  RedisServer server;
  const auto target = open_target({.targets = {server.url()}});
  const auto play = [&] {
    const std::string prefix = target->fresh_prefix();
    const auto client = [&](ClientSession& session) {
      session.send({.commands = {{"SET", prefix + "k", "1"}}});
      session.send({.commands = {{"GET", prefix + "k"}}});
    };
    RoundResult result{target->play({.clients = {client}, .key_prefix = prefix})};
    // The eviction comes after the target's own check, and the history shows what it would have caused.
    server.call({"CONFIG", "SET", "maxmemory-policy", "allkeys-random", "maxmemory", "1"});
    EXPECT_TRUE(eventually([&] { return key_count(server) == 0; }));
    result.recording.history.operations.back().reply = Reply(Null{});
    return result;
  };
  const Shell shell;
  const RoundSource source{.plan = [&](std::uint64_t, std::uint64_t) { return PlannedRound{.play = play}; }};
  EXPECT_THAT([&] { run_rounds(*target, source, {.rounds = 1, .out_folder = shell.folder().path()}); },
              testing::ThrowsMessage<TargetError>(testing::HasSubstr("began to evict")));
}

TEST(SharedServer, IsNotSentAnOffsetThatOnlyItsLargerLimitAllows) {
  const Shell shell;
  save_program(shell,
               {{"SETRANGE", "k", "536870912", "x"}, {"SET", "a", "1"}, {"SET", "b", "1"}, {"GET", "k"}});
  const RedisServer usual;
  EXPECT_ENDED(shell("redlin replay saved.jsonl --target " + usual.url()), 0, "Pass");
  const RedisServer generous({"--proto-max-bulk-len", "1gb", "--rename-command", "CONFIG", ""});
  EXPECT_ENDED(shell("redlin replay saved.jsonl --target " + generous.url()), 3, "513 MB");
}

TEST(SharedServer, IsNotSentAScriptThatLeavesAMark) {
  RedisServer server;
  const Shell shell;
  const std::pair<const char*, const char*> cases[] = {
      {"cjson.encode_number_precision(2) return 1", "cjson's settings"},
      {"redis.call('SET', KEYS[1], ('x'):rep(1e9))", "may be unsafe"}};
  for (const auto& [source, message] : cases) {
    save_program(shell, {{"EVAL", source, "1", "k"}});
    EXPECT_ENDED(shell("redlin replay saved.jsonl --target " + server.url()), 3, message);
    EXPECT_TRUE(server.call({"SCRIPT", "EXISTS", sha1_hex(source)}) == Reply(Array{Integer{0}}));
  }
  EXPECT_TRUE(server.call({"EVAL", "return cjson.encode(1.2345)", "0"}) == Reply(Bulk{"1.2345"}));
}

TEST(LuaState, MayChangeOnlyThroughTheLibrariesOrTheCollector) {
  for (const char* source : {"cjson.decode_max_depth(1)", "local c = cjson c.encode_keep_buffer(false)",
                             "cjson['encode_' .. ARGV[1]](1)", "for _, f in pairs(cjson) do pcall(f, 1) end",
                             "math.randomseed(1)", "collectgarbage('stop')", "string.rep = nil",
                             "local a; string.rep, a = 1, 2", "function table.sort() end",
                             "rawset(string, 'x', 1)", "tostring = nil", "getmetatable('').__index = {}"}) {
    EXPECT_TRUE(may_change_lua_state(source)) << source;
  }
  for (const char* source :
       {"return cjson.encode({type = 1, string = cjson.null})", "local ok, v = pcall(cjson.decode, ARGV[1])",
        "local type = 1 type = 2 return type", "local floor, x = math.floor, 1 x = floor(x) return x",
        "local t = {} t.table = 1 return redis.call('GET', KEYS[1]) == 'cjson'"}) {
    EXPECT_FALSE(may_change_lua_state(source)) << source;
  }
}

TEST(SpawnedServer, KeepsItsOwnDataWhereverItIs) {
  const Command function{"FUNCTION", "LOAD", "#!lua name=mine\nredis.register_function('f', function() end)"};
  const struct {
    std::vector<Command> data;
    std::string options;
  } cases[] = {
      {{{"SELECT", "9"}, {"SET", "precious", "1"}}, "--rename-command INFO hidden"},
      {{{"SELECT", "9"}, {"SET", "precious", "1"}}, "--user default on nopass ~* +@all -info -select"},
      {{{"SET", "precious", "1"}},
       "--key-load-delay 200000 --loading-process-events-interval-bytes 1024 --rename-command PING hidden"},
      {{function}, ""},
      {{function}, "--user default on nopass ~* +@all -info -function\\|list"}};
  for (const auto& [data, options] : cases) {
    const Shell shell;
    RedisServer owner({"--dir", shell.folder().path()});
    for (const Command& command : data) owner.call(command);
    owner.call({"SAVE"});
    const std::string saved = read_file(shell.folder().path("dump.rdb"));
    EXPECT_ENDED(
        shell(
            "redlin run --seed 1 --rounds 30 --spawn 'set -f; redis-server --bind 127.0.0.1 --port {port} " +
            options + "'"),
        0, "(they need one");
    EXPECT_EQ(read_file(shell.folder().path("dump.rdb")), saved) << options;
  }
}

TEST(SpawnedServer, IsProvedEmptyWithoutSomeCommands) {
  for (const std::string options : {"--user default on nopass allkeys allchannels +@all -@scripting",
                                    "--rename-command INFO hidden", "--rename-command RANDOMKEY hidden"}) {
    const auto target =
        open_target({.spawn = "redis-server --bind 127.0.0.1 --port {port} --dir {dir} " + options});
    EXPECT_TRUE(target->info().capabilities.exclusive) << options;
  }
}

// Runs the commands that the output gives, which are its lines that start with redis-cli.
void follow_advice(const Shell& shell, const std::string& output) {
  shell.folder().write("advice", output);
  EXPECT_EQ(shell("grep '^  redis-cli' advice | sh -e").code, 0);
}

TEST(Leftovers, OfAKilledRunAreReportedWithTheCommandThatRemovesThem) {
  RedisServer server;
  for (const char* key : {"redlin:0123456789:1:a b", "redlin:0123456789:2:s0", "redlin:mine"})
    server.call({"SET", key, "1"});
  server.call({"COPY", "redlin:mine", "redlin:abcdefabcd:1:s0", "DB", "1"});
  const Shell shell;
  const Ended ended = shell("redlin run --seed 1 --rounds 20 --target " + server.url());
  EXPECT_ENDED(ended, 0, server.url() + " holds 2 keys from another run");
  EXPECT_ENDED(ended, 0, server.url() + "/1 holds 1 key from another run");
  follow_advice(shell, ended.output);
  EXPECT_TRUE(server.call({"GETDEL", "redlin:mine"}) == Reply(Bulk{"1"}));
  EXPECT_THAT(info_of(server, "keyspace"), testing::Not(testing::HasSubstr("keys=")));
}

TEST(Leftovers, OnAPrimaryThatBecameAReplicaAreReported) {
  RedisServer server;
  const Shell shell;
  const pid_t redlin = shell.start("exec $REDLIN run --seed 1 --time 1h --target " + server.url());
  // It follows itself, so it keeps its keys and refuses writes.
  EXPECT_TRUE(eventually([&] {
    if (!has_played_rounds(server)) return false;
    server.call({"REPLICAOF", "127.0.0.1", std::to_string(server.port())});
    if (key_count(server) > 0) return true;
    server.call({"REPLICAOF", "NO", "ONE"});
    return false;
  }));
  kill(redlin, SIGINT);
  const Ended ended = shell.wait_for(redlin);
  EXPECT_THAT(ended.output, testing::HasSubstr("that this run could not remove"));
  server.call({"REPLICAOF", "NO", "ONE"});
  follow_advice(shell, ended.output);
  EXPECT_THAT(info_of(server, "keyspace"), testing::Not(testing::HasSubstr("keys=")));
}

}  // namespace
}  // namespace redlin::test
