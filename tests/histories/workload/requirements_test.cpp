#include "histories/workload/requirements.h"

#include <gmock/gmock.h>

#include "histories/workload/key_prefix.h"
#include "histories/workload/recorded_program.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/text.h"

namespace redlin {
namespace {

using testing::ElementsAre;
using workload::PassThroughScript;

Program sending(std::vector<Command> commands, std::string key_prefix = "p:") {
  return {.clients = {{{.commands = std::move(commands)}}}, .key_prefix = std::move(key_prefix)};
}

TEST(Requirements, TellWhatStaysUnderThePrefix) {
  const std::string_view declared = "return redis.call('GET', KEYS[1])";
  const std::string_view undeclared = "return redis.call('DEL', 'users')";
  const std::vector<std::pair<std::vector<Command>, std::vector<Command>>> safe_and_unsafe = {
      {{{"MSET", "p:a", "x", "p:b", "y"}}, {{"MSET", "p:a", "x", "b", "y"}}},
      {{{"SCRIPT", "NOSUCH"}}, {{"script", "flush"}}},
      {{{"PING", "x"}}, {{"CLIENT", "KILL", "ID", "1"}}},
      {{{"NOSUCHCOMMAND", "p:a"}}, {{"JSON.DEL", "p:a"}}},
      {{{"SELECT", "1"}}, {{"FLUSHDB"}}},
      {{{"PUBLISH", "p:news", "x"}}, {{"PUBLISH", "news", "x"}}},
      {{{"SPUBLISH", "p:news", "x"}}, {{"SPUBLISH", "news", "x"}}},
      {{{"SUBSCRIBE", "p:a", "p:b"}, {"UNSUBSCRIBE"}}, {{"SUBSCRIBE", "p:a", "news"}}},
      {{{"PSUBSCRIBE", "p:*"}}, {{"PSUBSCRIBE", "*"}}},
      {{{"PUBSUB", "CHANNELS", "p:*"}}, {{"PUBSUB", "CHANNELS"}}},
      {{{"CLIENT", "GETNAME"}}, {{"CLIENT", "TRACKING", "ON", "REDIRECT", "5"}}},
      {{{"XREAD", "STREAMS", "p:x", "0"}}, {{"XREAD", "STREAMS", "p:x", "jobs", "0", "0"}}},
      {{{"XGROUP", "DESTROY", "p:x", "g"}}, {{"XGROUP", "DESTROY", "jobs", "g"}}},
      {{{"SORT", "p:l", "BY", "p:*"}}, {{"SORT", "p:l", "GET", "users:*"}}},
      {{{"SORT", "p:l", "STORE", "p:m"}}, {{"SORT", "p:l", "STORE", "users"}}},
      {{{"EVAL", declared, "1", "p:a"}}, {{"EVAL", undeclared, "1", "p:a"}}},
      {{{"SCRIPT", "LOAD", declared}, {"EVALSHA", sha1_hex(declared), "1", "p:a"}},
       {{"EVALSHA", sha1_hex(declared), "1", "p:a"}}},
      {{{"SCRIPT", "LOAD", undeclared}},
       {{"SCRIPT", "LOAD", undeclared}, {"EVALSHA", sha1_hex(undeclared), "0"}}},
      {{PassThroughScript{.commands = {{"DEL", "p:a"}}, .declares_keys = false}.command()},
       {PassThroughScript{.commands = {{"DEL", "users"}}, .declares_keys = false}.command()}},
      {{PassThroughScript{.kind = PassThroughScript::Kind::pair, .commands = {{"PING"}, {"PING"}}}.command()},
       {PassThroughScript{.kind = PassThroughScript::Kind::pair, .commands = {{"PING"}, {"FLUSHALL"}}}
            .command()}},
      {{{"ECHO", "x"}}, {{"FCALL", "f", "1", "p:a"}}},
  };
  for (const auto& [safe, unsafe] : safe_and_unsafe) {
    EXPECT_EQ(requirements_of(sending(safe)).exclusive_because, "") << show_command(safe.back().args());
    EXPECT_TRUE(requirements_of(sending(unsafe)).exclusive()) << show_command(unsafe.back().args());
  }
}

TEST(Requirements, ListWhatMayBeLeftBehind) {
  const auto requirements = requirements_of(
      sending({{"MOVE", "p:a", "3"},
               {"COPY", "p:a", "p:b", "DB", "1"},
               PassThroughScript{.commands = {{"SET", "p:c", "1"}}, .declares_keys = false}.command()}));
  EXPECT_THAT(requirements.keys, ElementsAre("p:a", "p:b", "p:c"));
  EXPECT_THAT(requirements.databases, ElementsAre(0, 1, 3));
}

TEST(Requirements, TellWhetherTimePasses) {
  EXPECT_FALSE(requirements_of(
                   sending({{"SET", "p:a", "1", "EX", "1000"}, {"MULTI"}, {"BLPOP", "p:l", "2"}, {"EXEC"}}))
                   .timed);
  EXPECT_TRUE(requirements_of(sending({{"SET", "p:a", "1", "px", "20"}})).timed);
  EXPECT_EQ(requirements_of(sending({{"BLPOP", "p:l", "2"}, {"BLMPOP", "0.5", "1", "p:l", "LEFT"}})).wait_ms,
            2500U);
  EXPECT_FALSE(requirements_of(sending({{"XREAD", "STREAMS", "p:x", "0"}})).timed);
  EXPECT_EQ(requirements_of(sending({{"XREAD", "BLOCK", "30", "STREAMS", "p:x", "0"}})).wait_ms, 30U);
}

TEST(KeyPrefix, IsReplacedOrAdded) {
  const auto moved = sending({{"MSET", "q:a", "a", "q:b", "x:p:"}}, "q:");
  EXPECT_TRUE(with_key_prefix(sending({{"MSET", "p:a", "a", "p:b", "x:p:"}}), "q:") == moved);
  EXPECT_TRUE(with_key_prefix(sending({{"MSET", "a", "a", "b", "x:p:"}}, ""), "q:") == moved);
}

TEST(KeyPrefix, IsAddedToChannelsButNotToMessages) {
  EXPECT_TRUE(with_key_prefix(sending({{"PSUBSCRIBE", "a*", "b"}, {"SPUBLISH", "a", "b"}}, ""), "q:") ==
              sending({{"PSUBSCRIBE", "q:a*", "q:b"}, {"SPUBLISH", "q:a", "b"}}, "q:"));
}

TEST(KeyPrefix, IsNotAddedWhereAScriptSpellsAKey) {
  const auto program = sending({{"SET", "a", "1"}, {"EVAL", "return redis.call('GET','a')", "0"}}, "");
  EXPECT_TRUE(with_key_prefix(program, "q:") == program);
}

TEST(ProgramOfHistory, KeepsOrderPipelinesPausesRacesAndCuts) {
  const Command ping{"PING"};
  const Command pop{"BLPOP", "l", "0"};
  const auto sent = [](std::uint32_t client, std::int64_t call_us, std::int64_t return_us,
                       const Command& command) {
    return Operation{
        .client = client, .call_ns = call_us * 1000, .return_ns = return_us * 1000, .command = command};
  };
  History history{.operations = {sent(0, 0, 10, ping), sent(0, 1, 11, ping), sent(1, 20, 40, ping),
                                 sent(0, 30, 50, ping), sent(1, 20'550, 20'560, ping),
                                 sent(0, 20'570, 20'700, pop), sent(1, 20'600, 20'610, ping),
                                 sent(1, 20'800, 20'900, ping)}};
  history.operations.back().lost = true;
  const Program expected{.clients = {{{.phase = 0, .commands = {ping, ping}},
                                      {.phase = 1, .commands = {ping}},
                                      {.phase = 3, .commands = {pop}, .detached = true}},
                                     {{.phase = 1, .commands = {ping}},
                                      {.phase = 2, .pause_ms = 21, .commands = {ping}},
                                      {.phase = 4, .pause_ms = 5, .commands = {ping}},
                                      {.phase = 4, .commands = {ping}, .cut = Cut::before_reply}}}};
  EXPECT_TRUE(program_of(history) == expected);
  EXPECT_TRUE(requirements_of(expected).races);
}

TEST(ProgramOfHistory, PinsGeneratedIdsOnlyIfACommandNamesOne) {
  const auto replayed = [](const Command& last) {
    const std::vector<std::pair<Command, Reply>> sent{
        {{"XADD", "x", "MAXLEN", "~", "5", "*", "*", "*"}, Bulk{"71-0"}},
        {{"MULTI"}, Status{"OK"}},
        {{"XADD", "x", "*", "f", "v"}, Status{"QUEUED"}},
        {{"EXEC"}, Array{Bulk{"72-0"}}},
        {last, Integer{1}}};
    History history;
    for (const auto& [command, reply] : sent)
      history.operations.push_back({.call_ns = 1, .return_ns = 2, .command = command, .reply = reply});
    const std::vector<Command> commands = program_of(history).clients.at(0).at(0).commands;
    return std::vector{show_command(commands.at(0).args()), show_command(commands.at(2).args())};
  };
  EXPECT_THAT(replayed({"XDEL", "x", "72-0"}), ElementsAre("XADD x MAXLEN ~ 5 71-0 * *", "XADD x 72-0 f v"));
  EXPECT_THAT(replayed({"XDEL", "x", "73-0"}), ElementsAre("XADD x MAXLEN ~ 5 * * *", "XADD x * f v"));
}

}  // namespace
}  // namespace redlin
