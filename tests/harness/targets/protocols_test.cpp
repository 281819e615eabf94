// RESP2, RESP3 and pushes, as the clients of a round meet them on each kind of target.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <atomic>

#include "harness/targets/target.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"
#include "tests/harness/targets/proxy.h"
#include "tests/support/shell.h"

namespace redlin::test {
namespace {

const std::string brief_run = "redlin run --seed 1 --rounds 40 --shrink-time 0 ";

TEST(Protocols, EachTargetRecordsTypesAndPushesInTheirPlaces) {
  const RedisServer server;
  for (const std::string& name : {std::string("engine"), std::string("model"), server.url()}) {
    const auto target = open_target({.targets = {name}});
    const std::string prefix = target->fresh_prefix();
    const std::string channel = prefix + "c";
    const Command get_all{"HGETALL", prefix + "h"};
    const Program program{
        .clients = {{{.phase = 0, .commands = {{"HELLO", "3"}, {"SUBSCRIBE", channel, prefix + "d"}}},
                     {.phase = 2, .commands = {get_all}}},
                    {{.phase = 1, .commands = {{"PUBLISH", channel, "news"}, get_all}}}},
        .key_prefix = prefix};
    std::vector<std::vector<ReplyType>> types(2);
    for (const Operation& operation : play_program(*target, program, 1).history.operations) {
      types.at(operation.client).push_back(operation.reply.value().type);
      EXPECT_EQ(operation.is_push, operation.reply->type == ReplyType::push) << name;
    }
    using enum ReplyType;
    EXPECT_EQ(types, (std::vector<std::vector<ReplyType>>{{map, several, push, map}, {plain, plain}}))
        << name;
  }
}

TEST(Protocols, AConnectionIsBackInResp2ForItsNextRound) {
  const RedisServer server;
  const auto target = open_target({.targets = {server.url()}});
  const auto last_reply = [&](std::vector<Command> commands) {
    const Program program{.clients = {{{.commands = std::move(commands)}}}, .key_prefix = "redlin:"};
    return play_program(*target, program, 1).history.operations.back().reply.value();
  };
  EXPECT_EQ(last_reply({{"HELLO", "3"}, {"GET", "redlin:k"}}), Reply(null_resp3));
  EXPECT_EQ(last_reply({{"GET", "redlin:k"}}), Reply(null_string));
}

TEST(Protocols, ATargetThatSpeaksOneIsTestedInThatOne) {
  const RedisServer server;
  for (const Protocol spoken : {Protocol::resp2, Protocol::resp3}) {
    std::atomic<int> execs = 0;
    const Proxy proxy(
        server.port(),
        [&execs, spoken, current = Protocol::resp2](const Command& command, Client& link) mutable -> Reply {
          const auto chosen = protocol_chosen_by(command.args());
          current = chosen == spoken ? spoken : current;
          if (chosen.value_or(current) != spoken) return Error{"NOPROTO unsupported protocol version"};
          execs += is_word(command[0], "EXEC") ? 1 : 0;
          return link.call(command);
        });
    const std::string other = spoken == Protocol::resp2 ? "RESP3" : "RESP2";
    const Shell shell;
    EXPECT_ENDED(shell(fmt::format("{}--workload multi --skip blocking --require {} --target {}", brief_run,
                                   other, proxy.url())),
                 1, "1 anomaly");
    EXPECT_THAT(read_file(shell.folder().path("redlin-out/summary.json")),
                testing::HasSubstr("missing-feature " + other));
    EXPECT_GT(execs, 100) << other;
  }
  EXPECT_ENDED(Shell()(brief_run + "--skip resp2,resp3"), 2, "RESP2 cannot be skipped together with RESP3");
}

TEST(Subscriptions, StayUnderTheRunsPrefixAndEndWithIt) {
  RedisServer server;
  Client listener(server.port());
  listener.call({"PSUBSCRIBE", "*"});
  EXPECT_ENDED(Shell()(brief_run + "--workload pubsub --require subscriptions --target " + server.url()), 0,
               "messages");
  EXPECT_EQ(server.call({"PUBSUB", "CHANNELS"}), Reply(Array{}));
  EXPECT_EQ(server.call({"PUBSUB", "SHARDCHANNELS"}), Reply(Array{}));
  EXPECT_EQ(server.call({"PUBSUB", "NUMPAT"}), Reply(Integer{1}));
  listener.send({"PING"});
  int messages = 0;
  for (Reply value = listener.receive(); value.as<Array>()->size() == 4;
       value = listener.receive(), ++messages)
    EXPECT_THAT(value.as<Array>()->at(2).as<Bulk>()->bytes, testing::StartsWith("redlin:"));
  EXPECT_GT(messages, 0);
}

}  // namespace
}  // namespace redlin::test
