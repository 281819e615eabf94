// A recording starts from what the server holds.
#include "tests/harness/record/recorder.h"

namespace redlin::test {
namespace {

// The stream has an entry that is pending though deleted, and a consumer with nothing pending.
void fill(RedisServer& server) {
  const std::vector<Command> commands{
      {"SET", "string", std::string((1 << 20) + 1, '\xff'), "EX", "600"},
      {"RPUSH", "list", "b", "a", "b"},
      {"SADD", "set", "a", "b"},
      {"HSET", "hash", "a", "1", "b", "2"},
      {"ZADD", "zset", "0.1", "a", "-inf", "b"},
      {"XADD", "log", "1-1", "a", "1"},
      {"XADD", "log", "2-1", "a", "2"},
      {"XADD", "log", "*", "a", "3"},
      {"XGROUP", "CREATE", "log", "readers", "0"},
      {"XREADGROUP", "GROUP", "readers", "ann", "COUNT", "2", "STREAMS", "log", ">"},
      {"XGROUP", "CREATECONSUMER", "log", "readers", "bob"},
      {"XDEL", "log", "2-1"},
      {"XGROUP", "CREATE", "empty", "readers", "$", "MKSTREAM"},
      {"FUNCTION", "LOAD", "#!lua name=old\nredis.register_function('seven', function() return 7 end)"},
      {"COPY", "list", "far", "DB", "3"}};
  for (const Command& command : commands) ASSERT_FALSE(server.call(command).is<Error>()) << command[0];
}

constexpr std::string_view read_all =
    "STRLEN string\nTTL string\nLRANGE list 0 -1\nSMEMBERS set\nHGETALL hash\nZRANGE zset 0 -1 WITHSCORES\n"
    "XINFO STREAM log FULL\nXINFO GROUPS empty\nXINFO CONSUMERS log readers\nXPENDING log readers - + 9\n"
    "XREADGROUP GROUP readers ann STREAMS log 0\nXREADGROUP GROUP readers bob STREAMS log >\n"
    "FCALL seven 0\nDBSIZE\nSELECT 3\nLRANGE far 0 -1\n";

TEST(Snapshot, HoldsEveryTypeAndReplays) {
  RedisServer server;
  fill(server);
  const Shell shell;
  EXPECT_ENDED(record_lines(shell, "--target " + server.url(), read_all), 0, "Pass");
  EXPECT_ENDED(replay_recording(shell, ""), 0, "Pass");
  EXPECT_ENDED(replay_recording(shell, spawn_redis), 0, "Pass");
}

TEST(Snapshot, ShowsAChangeThatNoClientMade) {
  const std::vector<std::pair<Command, Command>> changes_and_reads{
      {{"PERSIST", "string"}, {"TTL", "string"}},
      {{"ZADD", "zset", "0.2", "a"}, {"ZSCORE", "zset", "a"}},
      {{"XACK", "log", "readers", "2-1"}, {"XPENDING", "log", "readers"}},
      {{"SET", "new", "1"}, {"GET", "new"}}};
  for (const auto& [change, read] : changes_and_reads) {
    RedisServer server;
    fill(server);
    RunningRecorder recorder(server);
    server.call(change);
    Client(recorder.port()).call(read);
    EXPECT_ENDED(recorder.stop(), 1, read[0]);
  }
}

TEST(Snapshot, PastItsLimitNeedsPatterns) {
  RedisServer server;
  server.call({"EVAL", "for i = 1, 100000 do redis.call('SET', 'other:' .. i, i) end", "0"});
  server.call({"SET", "jobs:count", "5"});
  const Shell shell;
  const std::string target = "--target " + server.url();
  EXPECT_ENDED(record_lines(shell, target, "INCR jobs:count\n"), 2, "more than 100000 keys");
  EXPECT_ENDED(record_lines(shell, target + " --keys 'jobs:*'", "INCR jobs:count\n"), 0, "6\nPass");
}

}  // namespace
}  // namespace redlin::test
