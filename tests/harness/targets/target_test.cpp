#include "harness/targets/target.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "harness/runner/fault_plan.h"
#include "harness/runner/run_loop.h"
#include "harness/targets/server/capability_probe.h"
#include "histories/format/history_file.h"
#include "histories/workload/key_prefix.h"
#include "histories/workload/recorded_program.h"
#include "histories/workload/workload.h"
#include "tests/support/support.h"

namespace redlin::test {
namespace {

const TargetOptions spawned_redis{
    .spawn = "redis-server --bind 127.0.0.1 --port {port} --dir {dir} --save '' --enable-debug-command yes"};

Recording play_clients(Target& target, std::vector<std::vector<Pipeline>> clients,
                       std::vector<ServerFault> faults = {}) {
  const Program program{std::move(clients), "<keys>", std::move(faults)};
  return play_program(target, with_key_prefix(program, target.fresh_prefix()), 1);
}

class EveryTarget : public testing::TestWithParam<std::string> {
 protected:
  static std::unique_ptr<Target> open() {
    if (GetParam() == "redis") return open_target(spawned_redis);
    if (GetParam() == "model") return open_target({.targets = {"model"}});
    return open_target(
        {.schedule = GetParam() == "seeded" ? EngineSchedule::seeded : EngineSchedule::threads});
  }
  std::unique_ptr<Target> target_ = open();
};

INSTANTIATE_TEST_SUITE_P(, EveryTarget, testing::Values("seeded", "threads", "model", "redis"),
                         [](const auto& test) { return test.param; });

TEST_P(EveryTarget, KeepsPhasesInOrderAndRecordsTheShapeOfANull) {
  const History history =
      play_clients(*target_, {{{.phase = 0, .commands = {{"WATCH", "<keys>k"}}},
                               {.phase = 9, .commands = {{"MULTI"}, {"EXEC"}, {"GET", "<keys>none"}}}},
                              {{.phase = 4, .commands = {{"SET", "<keys>k", "1"}}}}})
          .history;
  ASSERT_EQ(history.operations.size(), 5U);
  EXPECT_LT(history.operations[0].return_ns, history.operations[1].call_ns);
  EXPECT_LT(history.operations[1].return_ns, history.operations[2].call_ns);
  EXPECT_TRUE(history.operations[3].reply == Reply(null_array));
  EXPECT_TRUE(history.operations[4].reply == Reply(null_string));
}

TEST_P(EveryTarget, LetsADetachedPopWaitForALaterPhase) {
  const History history =
      play_clients(*target_, {{{.commands = {{"BRPOPLPUSH", "<keys>a", "<keys>b", "4"}}, .detached = true}},
                              {{.phase = 1, .pause_ms = 5, .commands = {{"RPUSH", "<keys>a", "x"}}}}})
          .history;
  EXPECT_TRUE(history.operations.at(0).reply == Reply(Bulk{"x"}));
}

TEST_P(EveryTarget, GivesUpOnAPopThatNobodyServes) {
  const Recording recording = play_clients(*target_, {{{.commands = {{"BLPOP", "<keys>a", "0"}}}}});
  EXPECT_FALSE(recording.server_failure);
  EXPECT_TRUE(recording.history.operations.at(0).lost);
}

TEST_P(EveryTarget, BoundsWhatACutLosesAndGoesOnAsANewClient) {
  const std::vector<Command> transaction{{"MULTI"}, {"INCR", "<keys>n"}, {"EXEC"}};
  const History history = play_clients(*target_, {{{.commands = transaction, .cut = Cut::mid_command},
                                                   {.commands = transaction, .cut = Cut::before_reply},
                                                   {.commands = {{"GET", "<keys>n"}}}}})
                              .history;
  ASSERT_EQ(history.operations.size(), 6U);
  const Operation& exec = history.operations[4];
  const Operation& read = history.operations[5];
  EXPECT_TRUE(exec.lost);
  EXPECT_LT(exec.return_ns, read.call_ns);
  EXPECT_EQ(history.clients[read.client], "1.3");
  EXPECT_TRUE(read.reply == Reply(Bulk{"1"}));
  EXPECT_EQ(history.events.size(), 2U);
}

TEST_P(EveryTarget, StartsEachRoundOnAConnectionAsGoodAsNew) {
  for (const Command& last : {Command{"MULTI"}, Command{"SELECT", "1"}, Command{"INCR", "<keys>k"}}) {
    play_clients(*target_, {{{.commands = {{"WATCH", "<keys>k"}, last}}}});
    const History history =
        play_clients(*target_, {{{.commands = {{"MULTI"}, {"SET", "<keys>k", "1"}, {"EXEC"}}}},
                                {{.phase = 1, .commands = {{"SELECT", "0"}, {"GET", "<keys>k"}}}}})
            .history;
    EXPECT_TRUE(history.operations.back().reply == Reply(Bulk{"1"})) << last[0];
  }
}

TEST(SeededSchedule, GivesOneHistoryForOneSeed) {
  const auto target = open_target({.schedule = EngineSchedule::seeded});
  const Workload workload({.seed = 1, .capabilities = target->info().capabilities});
  int varied = 0;
  for (std::uint64_t round = 0; round < 100; ++round) {
    Program program = workload.program(round, target->fresh_prefix());
    add_faults(program, {.cuts = Frequency::often}, true, round);
    const auto text = [&](std::uint64_t seed) {
      History history = play_program(*target, program, seed).history;
      history.header.seed.reset();
      return format_history(history);
    };
    ASSERT_EQ(text(round), text(round));
    varied += text(round) != text(round + 1) ? 1 : 0;
  }
  EXPECT_GT(varied, 20);
}

TEST(Lockstep, SeesAWrongFinalStateThatNoReplyShows) {
  const std::vector<Pipeline> cut_inside_multi{
      {.commands = {{"MULTI"}, {"SET", "<keys>a", "1"}, {"SET", "<keys>b", "1"}}, .cut = Cut::after_reply}};
  EXPECT_FALSE(
      play_clients(*open_target({.schedule = EngineSchedule::lockstep}), {cut_inside_multi}).server_failure);
  const auto buggy = open_target({.bug = "half-applied-exec", .schedule = EngineSchedule::lockstep});
  const Recording recording = play_clients(*buggy, {cut_inside_multi});
  ASSERT_TRUE(recording.server_failure);
  EXPECT_EQ(recording.server_failure->kind, kinds::engine_mismatch);
}

TEST(ServerFailure, IsNotWhatASoundReplyPastOurLimitsIs) {
  const auto target = open_target(spawned_redis);
  for (const char* script :
       {"return {err = ('x'):rep(1e5)}", "local t = {} for i = 1, 300 do t = {t} end return t"}) {
    EXPECT_THROW(play_clients(*target, {{{.commands = {{"EVAL", script, "0"}}}}}), TargetError) << script;
  }
}

TEST(ServerFailure, IsNamedAndTheServerIsStartedAgain) {
  TargetOptions options = spawned_redis;
  options.patience = std::chrono::seconds(2);
  const auto target = open_target(options);
  // With this, the answer to SYNC starts with a length that is no number.
  const Pipeline as_replica{
      .commands = {{"CONFIG", "SET", "repl-diskless-sync-delay", "0"}, {"REPLCONF", "capa", "eof"}}};
  const std::pair<Command, std::string_view> cases[] = {{{"SHUTDOWN", "NOSAVE"}, kinds::server_crash},
                                                        {{"DEBUG", "SLEEP", "1000"}, kinds::server_hang},
                                                        {{"SYNC"}, kinds::protocol_error}};
  for (const auto& [command, kind] : cases) {
    const Recording recording = play_clients(*target, {{as_replica, {.phase = 1, .commands = {command}}}});
    ASSERT_TRUE(recording.server_failure) << kind;
    EXPECT_EQ(recording.server_failure->kind, kind);
    EXPECT_NE(recording.server_failure->log.find("Ready to accept"), std::string::npos);
    EXPECT_TRUE(recording.history.operations.at(2).lost);
    EXPECT_TRUE(target->recover());
  }
}

TEST(Search, SavesTheProgramThatCrashedTheServerWithItsLog) {
  const auto target = open_target(spawned_redis);
  const RoundSource source{[&](std::uint64_t number, std::uint64_t) {
    const Command second = number == 20 ? Command{"SHUTDOWN", "NOSAVE"} : Command{"INCR", "<keys>n"};
    return PlannedRound{.play = [&target, second] {
      return RoundResult{play_clients(*target, {{{.commands = {{"INCR", "<keys>n"}, second, {"PING"}}}}})};
    }};
  }};
  const TempDir out;
  const Report report =
      run_rounds(*target, source, {.time = std::chrono::seconds(100), .out_folder = out.path()});
  ASSERT_EQ(report.anomalies.size(), 1U);
  EXPECT_EQ(report.anomalies[0].kind, kinds::server_crash);
  const Program program = program_of(read_history(report.anomalies[0].history));
  ASSERT_EQ(command_count(program), 1U);
  EXPECT_EQ(program.clients[0][0].commands[0][0], "SHUTDOWN");
  EXPECT_NE(read_file(report.anomalies[0].log).find("requested shutdown"), std::string::npos);
}

TEST(Kill, BoundsLostRepliesAndRecordsTheRestart) {
  const auto target = open_target(spawned_redis);
  const Recording recording = play_clients(*target,
                                           {{{.commands = {{"PING"}}},
                                             {.phase = 1, .commands = {{"BLPOP", "<keys>a", "4"}}},
                                             {.phase = 2, .commands = {{"PING"}}}}},
                                           {{.phase = 1, .delay_us = 100'000}});
  const History& history = recording.history;
  EXPECT_FALSE(recording.server_failure);
  ASSERT_EQ(history.events.size(), 1U);
  EXPECT_EQ(history.events[0].kind, Event::Kind::restart);
  EXPECT_TRUE(history.operations.at(1).lost);
  EXPECT_LT(history.operations.at(1).return_ns, history.events[0].time_ns);
  EXPECT_GT(history.operations.at(2).call_ns, history.events[0].end_ns);
}

TEST(ServerName, IsBelievedOnlyOfRedisAndValkeyThemselves) {
  const std::string build = "redis_build_id:1\r\natomicvar_api:c11\r\ngcc_version:12\r\n";
  const std::pair<std::string, std::string> cases[] = {
      {"redis_version:7.0.15\r\n" + build, "redis 7.0.15"},
      {"redis_version:7.2.4\r\nvalkey_version:9.1.0\r\n" + build, "valkey 9.1.0"},
      {"redis_version:4.0.0\r\nkvrocks_version:2.14.0\r\n", "kvrocks 2.14.0"},
      {"redis_version:7.0.15\r\n", "unknown, claiming 7.0.15"},
      {"redis_version:7.0.15\r\nfork_version:1\r\n" + build, "unknown, claiming 7.0.15"},
      {"", "unknown"}};
  for (const auto& [info, name] : cases) EXPECT_EQ(server_name_from_info(info), name);
}

}  // namespace
}  // namespace redlin::test
