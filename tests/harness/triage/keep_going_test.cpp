// A search that goes on after anomalies, on the model with faults painted onto its histories.
#include <algorithm>
#include <filesystem>

#include <gmock/gmock.h>

#include "harness/triage/reproducer.h"
#include "histories/format/history_file.h"
#include "tests/harness/triage/faulty_target.h"

namespace redlin::test {
namespace {

TEST(KeepGoing, ListsEachFaultyCommandWithOneSmallFile) {
  const std::vector<std::string> faulty = {"HLEN", "LLEN", "SCARD", "STRLEN", "ZCARD"};
  const auto miscount = [&](Recording& recording) {
    for (Operation& operation : recording.history.operations) {
      const bool counts = std::ranges::count(faulty, to_upper(operation.command[0])) > 0;
      if (counts && operation.reply && operation.reply->is<Integer>()) operation.reply = Integer{-7};
    }
  };
  FaultyTarget target({.paints = {miscount}});
  const TempDir out;
  const Report report = search_on(target, going_on(out, 600));
  std::vector<std::string> listed;
  for (const Anomaly& anomaly : report.anomalies) {
    listed.push_back(identity_of(anomaly));
    EXPECT_EQ(read_history(anomaly.history).operations.size(), 1U) << listed.back();
  }
  EXPECT_THAT(listed, testing::ElementsAre("wrong-reply HLEN", "wrong-reply LLEN", "wrong-reply SCARD",
                                           "wrong-reply STRLEN", "wrong-reply ZCARD"));
  EXPECT_EQ(files_in(out), std::ssize(listed));
}

// A refused MSETNX sets its first key, as far as a GET of that key can tell.
void paint_failed_write(Recording& recording) {
  auto& operations = recording.history.operations;
  for (auto write = operations.begin(); write != operations.end(); ++write) {
    if (!is_word(write->command[0], "MSETNX") || write->reply != Reply(Integer{0})) continue;
    for (Operation& read : std::span(write + 1, operations.end())) {
      if (read.command == Command{"GET", write->command[1]} && read.reply && !read.reply->is<Status>())
        read.reply = Bulk{std::string(write->command[2])};
    }
  }
}

// Two rounds in which one client sends these commands in turn.
Report run_with_allow_file(const std::vector<Command>& commands, const Paint& paint,
                           std::string_view allow_file, const TempDir& out) {
  FaultyTarget target({.paints = {paint}});
  return run_rounds(target, rounds_of(target, {in_turn(commands)}),
                    {.time = std::chrono::hours(1),
                     .rounds = 2,
                     .allow = AllowList::parse(allow_file, "allow"),
                     .shrink_budget = std::chrono::hours(1),
                     .out_folder = out.path()});
}

auto is_anomaly(const std::string& kind, const std::optional<std::string>& allowed_because = {}) {
  return testing::AllOf(testing::Field(&Anomaly::kind, kind),
                        testing::Field(&Anomaly::allowed_because, allowed_because));
}

TEST(AllowedAnomaly, ExcusesNoKindThatItDoesNotName) {
  const std::vector<Command> commands{
      {"SET", "key:b", "1"}, {"MSETNX", "key:a", "2", "key:b", "2"}, {"GET", "key:a"}};
  const TempDir out;
  for (const char* file : {"wrong-reply *: known", "wrong-reply MSETNX: known", "wrong-reply SORT: known"}) {
    const Report report = run_with_allow_file(commands, paint_failed_write, file, out);
    ASSERT_THAT(report.anomalies, testing::ElementsAre(is_anomaly("failed-write-applied"))) << file;
    EXPECT_TRUE(std::filesystem::exists(report.anomalies[0].history)) << file;
  }
  EXPECT_THAT(
      run_with_allow_file(commands, paint_failed_write, "failed-write-applied MSETNX: known", out).anomalies,
      testing::ElementsAre(is_anomaly("failed-write-applied", "known")));
}

TEST(AllowedAnomaly, HidesNoLaterOneOfItsRound) {
  const auto miscount = [](Recording& recording) {
    for (Operation& operation : recording.history.operations) {
      if (operation.reply == Reply(Integer{0})) operation.reply = Integer{-7};
    }
  };
  const TempDir out;
  const Report report =
      run_with_allow_file({{"LLEN", "key:a"}, {"HLEN", "key:b"}}, miscount, "wrong-reply LLEN: known", out);
  EXPECT_EQ(report.outcome(), Outcome::anomaly);
  ASSERT_EQ(report.anomalies.size(), 1U);
  EXPECT_EQ(identity_of(report.anomalies[0]), "wrong-reply HLEN");
  EXPECT_EQ(read_history(report.anomalies[0].history).operations.size(), 1U);
}

// An experiment tries GET in place of GETRANGE, which fails too, but for a fault of its own.
TEST(AllowedAnomaly, IsNotWhatANewOneShrinksTo) {
  const auto refuse = [](Recording& recording) {
    for (Operation& operation : recording.history.operations) {
      if (operation.command[0].starts_with("GET")) operation.reply = Error{"ERR no"};
    }
  };
  const TempDir out;
  const Report report =
      run_with_allow_file({{"GETRANGE", "key:a", "0", "1"}}, refuse, "unexpected-error GET: known", out);
  ASSERT_THAT(report.anomalies, testing::ElementsAre(is_anomaly("unexpected-error")));
  EXPECT_THAT(report.anomalies[0].commands, testing::ElementsAre("GETRANGE"));
}

TEST(AllowedAnomaly, HidesNoPlantedBugOfAKindThatIsNotAllowed) {
  std::string file;
  for (const char* kind : {"wrong-reply", "missing-error", "torn-command", "torn-script",
                           "watch-misses-write", "watch-aborts-on-noop", "watch-aborts-on-read"})
    file += std::string(kind) + " *: known\n";
  // Those that are most easily taken for an allowed kind.
  for (const std::string bug :
       {"applied-twice", "failed-write-applied", "half-applied-exec", "pipeline-reordered", "stale-read",
        "torn-exec", "watch-check-races-exec", "watch-outlives-transaction"}) {
    const auto target = open_target({.targets = {"engine"}, .bug = bug, .schedule = EngineSchedule::seeded});
    const TempDir out;
    const Report report = run_rounds(*target, generated_rounds(*target, {}, 1),
                                     {.seed = 1,
                                      .time = std::chrono::hours(1),
                                      .rounds = 50'000,
                                      .allow = AllowList::parse(file, "allow"),
                                      .out_folder = out.path()});
    EXPECT_EQ(report.outcome(), Outcome::anomaly) << bug;
  }
}

TEST(Reproducer, GivesUpAGuessForTheRaceThatItsProgramMostlyShows) {
  RoundResult result{{read_history(REDLIN_SOURCE_DIR
                                   "/tests/harness/triage/histories/torn-mset-looks-like-rollback.jsonl")}};
  const CheckOptions options;
  FailedRound guess = judge(result, options).failure.value();
  ASSERT_EQ(guess.kind, "runtime-error-mishandled");
  const auto target =
      open_target({.targets = {"engine"}, .bug = "torn-command", .schedule = EngineSchedule::seeded});
  const AllowList allow;
  TrialServer server(*target, options, allow, std::chrono::seconds(10));
  Trials trials(server, [] { return false; });
  const FailedRound smaller = shrunk(trials, guess, std::chrono::hours(1)).value();
  EXPECT_THAT(smaller.kind, testing::StartsWith("torn-"));
  EXPECT_THAT(smaller.commands, testing::Contains("MSET"));
}

TEST(KeepGoing, TracesAHangToItsCommandAndSendsThatNoMore) {
  int hangs = 0;
  const auto count = [&](Recording& recording) { hangs += recording.server_failure ? 1 : 0; };
  FaultyTarget target({.paints = {breaking_at(kinds::server_hang, "HSET", Integer{0}), count}});
  const TempDir out;
  const Report report = search_on(target, going_on(out, 1000));
  ASSERT_EQ(report.anomalies.size(), 1U);
  EXPECT_EQ(identity_of(report.anomalies[0]), "server-hang HSET");
  EXPECT_LT(hangs, 30);
}

}  // namespace
}  // namespace redlin::test
