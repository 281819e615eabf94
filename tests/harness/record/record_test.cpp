// The proxy and the program of `redlin record`, against a real Redis.
#include "protocol/text.h"
#include "tests/harness/record/recorder.h"

namespace redlin::test {
namespace {

using testing::HasSubstr;

TEST(Record, ExitsAsCheckWouldUnlessTheCommandFails) {
  const Shell shell;
  const std::string ping = R"(redis-cli -h "$REDIS_HOST" -p "$REDIS_PORT" ping)";
  EXPECT_ENDED(shell("redlin record -- sh -c '" + ping + "'"), 0,
               "PONG\nPass: redlin record redlin-out/recording.jsonl");
  EXPECT_ENDED(shell("redlin record -- sh -c '" + ping + "; exit 7'"), 2, "sh exited with status 7");
  EXPECT_ENDED(shell("redlin check redlin-out/recording-2.jsonl"), 0, "Pass");
  EXPECT_ENDED(shell("redlin record --json -- sh -c '" + ping + "' 2>/dev/null | cut -c 1 | head -n 1"), 0,
               "{");
  EXPECT_ENDED(shell("redlin record -- true"), 2, "it has no operation");
  EXPECT_ENDED(shell("redlin record -- ./missing"), 2, "cannot run ./missing");
  EXPECT_ENDED(shell("redlin record true"), 2, "goes after --");
  shell.folder().write("lines", "SET k 1\nWATCH k\nSET k 1\nMULTI\nEXEC\n");
  const std::string send = R"( -- sh -c 'redis-cli -u "$REDIS_URL" --pipe <lines')";
  EXPECT_ENDED(shell("redlin record" + send), 0, "Pass");
  EXPECT_ENDED(shell("redlin record --bug watch-compares-values" + send), 1, "watch-compares-values");
}

TEST(Record, HidesPasswords) {
  RedisServer server;
  server.call({"CONFIG", "SET", "requirepass", "hunter/2"});
  const Shell shell;
  const std::string lines =
      "HELLO 2 AUTH default hunter/2\nCONFIG GET requirepass\nMULTI\nGET k\nCONFIG GET require*\nEXEC\n"
      "CONFIG SET masterauth hunter/3\nSET k 1\n";
  EXPECT_ENDED(
      record_lines(shell, fmt::format("--target redis://default:hunter%2F2@127.0.0.1:{}", server.port()),
                   lines),
      0, "requirepass\nhunter/2\n");
  EXPECT_THAT(recording_of(shell), HasSubstr(R"x(["requirepass","(hidden)"])x"));
  EXPECT_THAT(recording_of(shell), testing::Not(HasSubstr("hunter")));
}

TEST(Record, WritesAsItGoesAndAKilledRecordingIsRefused) {
  const RedisServer server;
  RunningRecorder recorder(server);
  Client(recorder.port()).call({"SET", "early", "1"});
  EXPECT_TRUE(eventually([&] { return recording_of(recorder.shell()).find("early") != std::string::npos; }));
  recorder.stop(SIGKILL);
  EXPECT_ENDED(recorder.shell()("redlin check redlin-out/recording.jsonl"), 2, "cut short");
}

TEST(Record, PassesOddTrafficUnchanged) {
  const RedisServer server;
  RunningRecorder recorder(server);
  Client client(recorder.port());
  client.send_bytes("SET inline \"a b\"\r\n\r\n*2\r\n$3\r\nGET\r\n$6\r\ninl");
  EXPECT_EQ(client.receive(), Reply(Status{"OK"}));
  client.send_bytes("ine\r\n");
  EXPECT_EQ(client.receive(), Reply(Bulk{"a b"}));
  // More than the proxy holds, and none of it is read before all is sent.
  const std::string large(1 << 20, '\xff');
  for (int i = 0; i < 8; ++i) client.send({"ECHO", large});
  for (int i = 0; i < 8; ++i) EXPECT_TRUE(client.receive() == Reply(Bulk{large}));
  client.send_bytes("*1\r\n:1\r\n");
  EXPECT_THAT(show_reply(client.receive()), HasSubstr("Protocol error"));
  Client(recorder.port()).send({"BLPOP", "jobs", "0"});
  Client waiter(recorder.port());
  waiter.send({"BLPOP", "other", "0"});
  EXPECT_ENDED(recorder.stop(), 0, "12 operations");
}

TEST(Record, KeepsALongBitmapAndIsUndecidedFromAValuePastALine) {
  const RedisServer server;
  for (const std::size_t mebibytes : {12, 65}) {
    RunningRecorder recorder(server);
    Client(recorder.port()).call({"EXISTS", "k"});
    Client(recorder.port()).call({"EXISTS", std::string(mebibytes << 20U, mebibytes < 64 ? '\0' : 'a')});
    EXPECT_ENDED(recorder.stop(), mebibytes < 64 ? 0 : 3, mebibytes < 64 ? "Pass" : "more than 64 MiB");
  }
}

TEST(Record, IsUndecidedOnlyAboutWhatFollowsTheServersEnd) {
  for (const bool loses_write : {false, true}) {
    auto server = std::make_unique<RedisServer>();
    RunningRecorder recorder(*server);
    Client client(recorder.port());
    client.call({"SET", "k", "1"});
    if (loses_write) server->call({"DEL", "k"});
    client.call({"GET", "k"});
    server.reset();
    EXPECT_ENDED(recorder.stop(), loses_write ? 1 : 3,
                 loses_write ? "had 1 other client" : "not complete: the server");
  }
}

TEST(Record, NeedsTheTextOfAScriptThatTheServerHolds) {
  RedisServer server;
  const std::string source = "return redis.call('INCR',KEYS[1])";
  server.call({"SCRIPT", "LOAD", source});
  const std::string run = fmt::format("EVALSHA {} 1 n\n", sha1_hex(source));
  const std::string load = fmt::format("SCRIPT LOAD \"{}\"\n", source);
  const std::string target = "--target " + server.url();
  const Shell shell;
  EXPECT_ENDED(record_lines(shell, target, run), 3, "With --cold-scripts");
  EXPECT_ENDED(record_lines(shell, target, run + load + run), 0, "3\nPass");
  EXPECT_ENDED(record_lines(shell, target + " --cold-scripts", run + load + run), 0, "NOSCRIPT");
  EXPECT_EQ(server.call({"GET", "n"}), Reply(Bulk{"4"}));
}

}  // namespace
}  // namespace redlin::test
