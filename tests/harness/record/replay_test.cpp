// `redlin replay` of what `redlin record` wrote. A planted bug shows that the replay reached a command.
#include "protocol/text.h"
#include "tests/harness/record/recorder.h"

namespace redlin::test {
namespace {

TEST(ReplayOfRecording, HasTheKeysAndScriptsOfTheStartButNoLogin) {
  RedisServer server;
  const std::string source = "return redis.call('SET',KEYS[1],'1')";
  server.call({"SCRIPT", "LOAD", source});
  server.call({"SET", "k", "1"});
  server.call({"CONFIG", "SET", "requirepass", "hunter2"});
  const Shell shell;
  const std::string lines =
      fmt::format("WATCH k\nEVALSHA {} 1 k\nMULTI\nEXEC\nSCRIPT LOAD \"{}\"\n", sha1_hex(source), source);
  EXPECT_ENDED(
      record_lines(shell, fmt::format("--target redis://default:hunter2@127.0.0.1:{}", server.port()), lines),
      0, "Pass");
  EXPECT_ENDED(replay_recording(shell, ""), 0, "left out  AUTH");
  EXPECT_ENDED(replay_recording(shell, spawn_redis), 0, "Pass");
  EXPECT_ENDED(replay_recording(shell, "--bug watch-compares-values"), 1, "EVALSHA");
}

TEST(ReplayOfRecording, IsUndecidedWithoutTheTextOfAScript) {
  RedisServer server;
  server.call({"SCRIPT", "LOAD", "return 1"});
  const Shell shell;
  record_lines(shell, "--target " + server.url(), fmt::format("EVALSHA {} 0\n", sha1_hex("return 1")));
  EXPECT_ENDED(replay_recording(shell, ""), 3, "lacks the text of the script");
}

TEST(ReplayOfRecording, ReadsMessagesAndKeepsGeneratedIds) {
  const RedisServer server;
  RunningRecorder recorder(server);
  Client listener(recorder.port());
  Client worker(recorder.port());
  listener.call({"SUBSCRIBE", "done"});
  worker.call({"XGROUP", "CREATE", "jobs", "workers", "$", "MKSTREAM"});
  const Reply id = worker.call({"XADD", "jobs", "*", "task", "1"});
  worker.call({"XREADGROUP", "GROUP", "workers", "ann", "STREAMS", "jobs", ">"});
  worker.call({"XACK", "jobs", "workers", id.as<Bulk>()->bytes});
  worker.call({"PUBLISH", "done", "1"});
  listener.receive();
  EXPECT_ENDED(recorder.stop(), 0, "Pass");
  for (const std::string_view target : {std::string_view(), spawn_redis}) {
    const Ended ended = replay_recording(recorder.shell(), fmt::format("{} --json", target));
    EXPECT_EQ(ended.code, 0) << ended.output;
    EXPECT_EQ(json_number(ended.output, "messages"), 1) << ended.output;
  }
}

}  // namespace
}  // namespace redlin::test
