// Servers that are set up in their own way, and proxies that misbehave.
#include <gmock/gmock.h>

#include "harness/client/connection.h"
#include "harness/client/round_executor.h"
#include "harness/targets/target.h"
#include "histories/format/history_file.h"
#include "histories/workload/key_prefix.h"
#include "histories/workload/workload.h"
#include "protocol/command_table.h"
#include "protocol/text.h"
#include "tests/harness/targets/proxy.h"
#include "tests/support/shell.h"

namespace redlin::test {
namespace {

using testing::ElementsAre;
using testing::IsSupersetOf;

Recording play_commands(Target& target, std::vector<Command> commands) {
  const Program program{.clients = {{{.commands = std::move(commands)}}}};
  return play_program(target, with_key_prefix(program, target.fresh_prefix()), 0);
}

TEST(Settings, OfEachTargetAreInItsHistories) {
  const RedisServer server;
  for (const std::string& name : std::vector<std::string>{"engine", "model", server.url()}) {
    const auto target = open_target({.targets = {name}});
    Settings settings = play_commands(*target, {{"PING"}}).history.header.settings;
    // A server also lacks the commands of later releases.
    std::erase_if(settings.missing_commands.value(), [](const std::string& command) {
      return (find_command(Command{command}.args())->releases & release::redis_7_0) == 0;
    });
    EXPECT_TRUE(settings == default_settings()) << name;
  }
}

TEST(Settings, AreAskedForOrElseProbed) {
  for (const bool has_config : {true, false}) {
    RedisServer server({"--databases", "3", "--proto-max-bulk-len", "2mb", "--lua-time-limit", "7",
                        "--rename-command", "LMOVE", "", "--rename-command", "CLIENT", "",
                        "--replica-read-only", "no"});
    server.call({"REPLICAOF", "127.0.0.1", std::to_string(server.port())});
    if (!has_config) server.call({"ACL", "SETUSER", "default", "-config", "-info", "-eval"});
    const auto target = open_target({.targets = {server.url()}});
    const Settings settings = play_commands(*target, {{"PING"}}).history.header.settings;
    EXPECT_EQ(settings.databases, 3);
    EXPECT_EQ(settings.proto_max_bulk_len, 2 << 20);
    EXPECT_EQ(settings.lua_time_limit_ms, has_config ? std::optional<std::int64_t>(7) : std::nullopt);
    EXPECT_EQ(settings.collates_by_bytes, true);
    EXPECT_TRUE(settings.writable_replica);
    EXPECT_THAT(settings.missing_commands, testing::Optional(IsSupersetOf({"CLIENT", "LMOVE", "HEXPIRE"})));
    EXPECT_THAT(settings.missing_commands, testing::Optional(testing::Not(testing::Contains("LPOS"))));
    EXPECT_THAT(left_out(target->info().capabilities),
                IsSupersetOf({"LMOVE", "slow scripts", "deadlines that pass"}));
  }
}

TEST(LeftOut, IsNeverGeneratedNotEvenInsideAScript) {
  for (const std::string name : {"WATCH", "UNWATCH", "DISCARD", "PING", "RPUSH", "INCRBYFLOAT", "LLEN",
                                 "LRANGE", "MGET", "TTL", "SCRIPT"}) {
    const Workload workload({.seed = 1, .capabilities = {.lacks = {name}, .exclusive = true}});
    for (std::uint64_t round = 0; round < 400; ++round) {
      for (const auto& pipelines : workload.program(round, "p:").clients) {
        for (const Pipeline& pipeline : pipelines) {
          for (const Command& command : pipeline.commands) {
            const auto names_it = [&](std::string_view arg) {
              return is_word(arg, name) || arg.find("'" + name + "'") != std::string_view::npos;
            };
            ASSERT_TRUE(std::ranges::none_of(command.args(), names_it)) << show_command(command.args());
          }
        }
      }
    }
  }
}

TEST(LeftOut, IsNotSentToPrepareAConnection) {
  RedisServer server;
  server.call({"ACL", "SETUSER", "default", "-unwatch", "-ping"});
  const auto target = open_target({.targets = {server.url()}});
  EXPECT_THAT(left_out(target->info().capabilities), IsSupersetOf({"UNWATCH", "PING"}));
  server.call({"ACL", "LOG", "RESET"});
  play_commands(*target, {{"WATCH", "k"}, {"SET", "k", "1"}});
  const Recording next = play_commands(*target, {{"MULTI"}, {"EXEC"}});
  EXPECT_TRUE(next.history.operations.at(1).reply == Reply(Array{}));
  EXPECT_TRUE(server.call({"ACL", "LOG"}) == Reply(Array{}));
}

TEST(Replay, ThatIsRefusedInPartEachTimeIsNoPass) {
  const RedisServer server({"--min-replicas-to-write", "1"});
  const Shell shell;
  const std::vector<Command> commands{{"GET", "k"},
                                      {"GET", "k"},
                                      {"GET", "k"},
                                      {"SET", "k", "1"},
                                      {"EVAL", "return 1", "0"},
                                      {"EVAL", "return 2", "0"}};
  shell.folder().write("saved.jsonl",
                       format_history({.program = Program{.clients = {{{.commands = commands}}}}}));
  EXPECT_ENDED(shell("redlin replay saved.jsonl --target " + server.url()), 3,
               "in every run, as with NOREPLICAS");
}

TEST(HiddenCommand, ThatIsRefusedFailsItsConnection) {
  const RedisServer server;
  Scheduler scheduler;
  ClientConnection connection(parse_url(server.url()), nullptr, {"PING"}, scheduler, 60 * second_ns);
  connection.queue({"SELECT", "1"}, true);
  EXPECT_TRUE(connection.call({"ECHO", "a"}) == Reply(Bulk{"a"}));
  connection.queue({"SELECT", "99"}, true);
  try {
    connection.call({"ECHO", "b"});
    ADD_FAILURE() << "the reply came from the wrong database";
  } catch (const TransportFailure& failure) {
    EXPECT_FALSE(recording_of_failure(failure, "").void_because.empty());
  }
}

TEST(BadProxy, ThatRefusesHalfOfATransactionIsCaught) {
  for (const char* refusal : {"OOM command not allowed when used memory > 'maxmemory'.", "MOVED 1 :0"}) {
    const RedisServer server;
    // It drops the second command of a transaction of two, and goes on to refuse that connection's reads.
    const Proxy proxy(
        server.port(),
        [refusal, queue = std::optional<std::vector<Command>>(), refused = false](
            const Command& sent, Client& upstream) mutable -> std::optional<Reply> {
          if (refused && refusal[0] == 'M' && sent[0] == "GET") return Error{refusal};
          if (sent == Command{"EXEC"} && queue && queue->size() == 2 && queue->back()[0] == "INCRBY") {
            upstream.call({"DISCARD"});
            refused = true;
            return Array{upstream.call(std::exchange(queue, std::nullopt)->front()), Error{refusal}};
          }
          Reply reply = upstream.call(sent);
          if (reply != Reply(Status{"QUEUED"})) {
            queue = sent == Command{"MULTI"} ? std::optional(std::vector<Command>()) : std::nullopt;
          } else if (queue) {
            queue->push_back(sent);
          }
          return reply;
        });
    EXPECT_ENDED(
        Shell()("redlin run --seed 1 --rounds 20 --workload bank --shrink-time 0 --target " + proxy.url()), 1,
        std::string(refusal).substr(0, 5));
  }
}

TEST(BadProxy, ThatHangsUpOnOneCommandHasNotCrashed) {
  const RedisServer server;
  const Proxy proxy(server.port(), [](const Command& sent, Client& upstream) -> std::optional<Reply> {
    if (sent[0] == "DECRBY" && sent.size() == 3 && sent[2] == "8") return std::nullopt;
    return upstream.call(sent);
  });
  const Shell shell;
  EXPECT_ENDED(
      shell("redlin run --seed 1 --rounds 20 --workload bank --shrink-time 1s --target " + proxy.url()), 1,
      "connection-closed  DECRBY");
  EXPECT_ENDED(shell("redlin check redlin-out/connection-closed*.jsonl"), 1, "connection-closed");
}

}  // namespace
}  // namespace redlin::test
