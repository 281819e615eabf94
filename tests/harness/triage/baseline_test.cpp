// --baseline: only what the last good build does not do too fails a run.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "harness/triage/comparison.h"
#include "tests/harness/triage/faulty_target.h"
#include "tests/support/shell.h"

namespace redlin::test {
namespace {

using testing::ElementsAre;

const AddedFaults old_faults{{lset_stores_wrong_value, miscounting("HLEN")}};

Report compare_builds(const AddedFaults& faults, const TempDir& out, std::uint64_t rounds,
                      std::uint64_t seed = 1) {
  FaultyTarget target(faults);
  FaultyTarget baseline(old_faults);
  RunOptions options = going_on(out, rounds, seed);
  options.keep_going = false;
  return search_on(target, options, &baseline);
}

TEST(Baseline, WithTheSameFaultsPassesAndSavesNothing) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    SCOPED_TRACE(seed);
    const TempDir out;
    const Report report = compare_builds(old_faults, out, 400, seed);
    EXPECT_EQ(report.outcome(), Outcome::pass);
    EXPECT_THAT(identities_of(report.anomalies), testing::Contains("wrong-reply HLEN"));
    EXPECT_TRUE(std::ranges::all_of(report.anomalies, &Anomaly::known));
    EXPECT_TRUE(report.fixed.empty());
    EXPECT_EQ(files_in(out), 0);
  }
}

TEST(Baseline, NamesAnAddedFault) {
  const std::pair<AddedFaults, std::string> cases[] = {
      {{{miscounting("ZCARD")}}, "wrong-reply ZCARD"},
      {{{hset_stores_wrong_value}}, "wrong-reply HSET"},
      {{.paints = {breaking_at(kinds::server_crash, "SREM", Integer{1})}}, "server-crash SREM"},
      {{.bug = "torn-exec"}, "torn-exec"},
  };
  for (auto [faults, identity] : cases) {
    SCOPED_TRACE(identity);
    faults.commands.insert(faults.commands.end(), old_faults.commands.begin(), old_faults.commands.end());
    const TempDir out;
    const Report report = compare_builds(faults, out, 1200);
    EXPECT_THAT(identities_of(report.anomalies, true), ElementsAre(testing::StartsWith(identity)));
    const auto added = std::ranges::find_if(report.anomalies, &Anomaly::fails_run);
    ASSERT_NE(added, report.anomalies.end());
    EXPECT_EQ(added->on_baseline.value().failures, 0U);
    EXPECT_GE(added->on_baseline->runs, 5U);
    EXPECT_TRUE(std::filesystem::exists(added->history));
    EXPECT_EQ(files_in(out), 1);
  }
}

TEST(Baseline, ListsWhatOnlyItHasAsFixed) {
  const TempDir out;
  const Report report = compare_builds({{lset_stores_wrong_value}}, out, 400);
  EXPECT_EQ(report.outcome(), Outcome::pass);
  ASSERT_THAT(identities_of(report.fixed), ElementsAre("wrong-reply HLEN"));
  EXPECT_EQ(report.fixed[0].on_baseline.value().failures, 5U);
  EXPECT_EQ(report.fixed[0].reproduction.value().failures, 0U);
}

// The first reply is wrong in those plays, counted from 0, that `fails` accepts.
AddedFaults failing_when(const std::function<bool(int)>& fails) {
  return {.paints = {[fails, play = 0](Recording& recording) mutable {
            if (fails(play++)) recording.history.operations[0].reply = Integer{-7};
          }}};
}

Comparison compared(const Program& program, const std::function<bool(int)>& target_fails,
                    const std::function<bool(int)>& baseline_fails,
                    std::chrono::nanoseconds patience = std::chrono::hours(1)) {
  const CheckOptions check;
  const AllowList allow;
  FaultyTarget first(failing_when([](int) { return true; }));
  RoundResult result{play_program(first, program, 1)};
  FaultyTarget target(failing_when(target_fails));
  FaultyTarget baseline(failing_when(baseline_fails));
  TrialServer target_server(target, check, allow, std::chrono::seconds(10));
  TrialServer baseline_server(baseline, check, allow, std::chrono::seconds(10));
  Trials on_target(target_server, [] { return false; });
  Trials on_baseline(baseline_server, [] { return false; });
  return compare(judge(result, check).failure.value(), on_target, on_baseline, patience);
}

TEST(Baseline, IsFreeOfAFaultAfterSixteenFailuresOrFiveCertainOnes) {
  const auto always = [](int) { return true; };
  const auto never = [](int) { return false; };
  const Program fixed_order = in_turn({{"HLEN", "key:h"}});
  Program race = fixed_order;
  race.clients.push_back(race.clients[0]);

  const Comparison certain = compared(fixed_order, always, never);
  EXPECT_EQ(certain.result, Comparison::Result::only_here);
  EXPECT_EQ(certain.there.runs, 5U);
  const Comparison raced = compared(race, always, never);
  EXPECT_EQ(raced.result, Comparison::Result::only_here);
  EXPECT_EQ(raced.there.runs, 16U);
  const Comparison rare = compared(race, [](int play) { return play % 4 == 3; }, never);
  EXPECT_EQ(rare.result, Comparison::Result::only_here);
  EXPECT_EQ(rare.there.runs, 64U);

  EXPECT_EQ(compared(race, always, [](int play) { return play == 15; }).result, Comparison::Result::on_both);
  EXPECT_EQ(compared(race, [](int play) { return play < 15; }, never, {}).result,
            Comparison::Result::too_rare);
}

TEST(Baseline, LeavesUndecidedWhatNeverShowsAgain) {
  FaultyTarget target(failing_when([](int play) { return play == 0; }));
  FaultyTarget baseline({});
  const TempDir out;
  const Report report =
      run_rounds(target, rounds_of(target, {in_turn({{"HLEN", "key:h"}})}), going_on(out, 2), &baseline);
  EXPECT_EQ(report.outcome(), Outcome::undecided);
  EXPECT_TRUE(std::filesystem::exists(out.path("undecided.jsonl")));
}

TEST(Baseline, FailsATargetThatHasLostACommand) {
  const RedisServer whole;
  const RedisServer without_hlen({"--rename-command", "HLEN", ""});
  const Shell shell;
  const auto run = [&](const RedisServer& target, const RedisServer& baseline) {
    return shell(fmt::format("redlin run --seed 1 --rounds 12 --target {} --baseline {}", target.url(),
                             baseline.url()));
  };
  EXPECT_ENDED(run(without_hlen, whole), 1, "missing-feature  HLEN");
  EXPECT_ENDED(run(whole, without_hlen), 0, "Pass");
}

TEST(Baseline, ShowsNoPassword) {
  RedisServer server;
  server.call({"CONFIG", "SET", "requirepass", "hunter2"});
  for (const std::string& baseline : {
           fmt::format("redis://:hunter2@127.0.0.1:{}", server.port()),
           std::string("'redis-server --bind 127.0.0.1 --port {port} --dir {dir} --requirepass hunter2'"),
       }) {
    const Shell shell;
    const Ended ended = shell(
        fmt::format("{}redlin run --seed 1 --rounds 12 --target model --out out --baseline {} && cat out/*",
                    baseline.starts_with("redis:") ? "" : "export REDLIN_PASSWORD=hunter2; ", baseline));
    EXPECT_ENDED(ended, 0, " --baseline ");
    EXPECT_THAT(ended.output, testing::Not(testing::HasSubstr("hunter2")));
  }
}

TEST(Baseline, RefusesWhatItCannotCompareWith) {
  const Shell shell;
  EXPECT_ENDED(shell("redlin run --baseline 'redis-server --port 0'"), 2, "a command that holds {port}");
  EXPECT_ENDED(shell("redlin run --baseline 'false {port}'"), 2, "the baseline: ");
  EXPECT_ENDED(shell("redlin run --baseline unix://$PWD/none.sock"), 2, "the baseline: ");
  EXPECT_ENDED(shell("redlin run --baseline model --scenario " REDLIN_SOURCE_DIR
                     "/examples/scenarios/stock_broken.lua"),
               2, "takes no --baseline");
}

}  // namespace
}  // namespace redlin::test
