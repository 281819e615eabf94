// A search that goes on after anomalies, on the model with faults painted onto its histories.
#include <algorithm>
#include <atomic>
#include <filesystem>

#include <gmock/gmock.h>

#include "harness/run/disguise.h"
#include "harness/run/generated.h"
#include "harness/run/inquest.h"
#include "histories/history_file.h"
#include "histories/programs.h"
#include "protocol/text.h"
#include "tests/support/support.h"

namespace redlin {
namespace {

class PaintedTarget final : public Target {
 public:
  explicit PaintedTarget(std::function<void(Recording&)> paint) : paint_(std::move(paint)) {
    info_.has_process = true;
  }

  [[nodiscard]] const TargetInfo& info() const override { return info_; }
  std::string fresh_prefix() override { return model_->fresh_prefix(); }
  [[nodiscard]] bool wants_alone(const Needs&, std::uint64_t) const override { return false; }
  Recording play(const Round& round) override {
    Recording recording = model_->play(round);
    paint_(recording);
    return recording;
  }

 private:
  std::function<void(Recording&)> paint_;
  std::unique_ptr<Target> model_ = open_target({.targets = {"model"}});
  TargetInfo info_ = model_->info();
};

Report search_on(PaintedTarget& target, const test::TempDir& out, std::uint64_t rounds) {
  return search(target, generated_rounds(target, {}, 1),
                {.seed = 1,
                 .time = std::chrono::hours(1),
                 .rounds = rounds,
                 .keep_going = true,
                 .shrink_budget = std::chrono::hours(1),
                 .out_folder = out.path()});
}

TEST(KeepGoing, ListsEachFaultyCommandWithOneSmallFile) {
  const std::vector<std::string> faulty = {"HLEN", "LLEN", "SCARD", "STRLEN", "ZCARD"};
  PaintedTarget target([&](Recording& recording) {
    for (Operation& operation : recording.history.operations) {
      const bool counts = std::ranges::count(faulty, to_upper(operation.command[0])) > 0;
      if (counts && operation.reply && operation.reply->is<Integer>()) operation.reply = Integer{-7};
    }
  });
  const test::TempDir out;
  const Report report = search_on(target, out, 600);
  std::vector<std::string> listed;
  for (const Anomaly& anomaly : report.anomalies) {
    listed.push_back(identity_of(anomaly));
    EXPECT_EQ(read_history(anomaly.history).operations.size(), 1U) << listed.back();
  }
  EXPECT_THAT(listed, testing::ElementsAre("wrong-reply HLEN", "wrong-reply LLEN", "wrong-reply SCARD",
                                           "wrong-reply STRLEN", "wrong-reply ZCARD"));
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(out.path())), std::ssize(listed));
}

Disguise disguise_of(std::string kind, const Command& write, std::uint32_t fruitless_runs = 0) {
  Finding finding{.kind = std::move(kind), .fruitless_runs = fruitless_runs};
  finding.trial.recording.history.clients = {"1"};
  finding.trial.recording.history.operations = {{.command = write}, {.command = {"GET", "k"}}};
  return Disguise(finding);
}

TEST(Disguise, TakesAGuessForAKnownFaultOnlyIfItsUnusualCommandIsThere) {
  using Names = std::vector<std::string>;
  const Command sort{"SORT", "l", "STORE", "k"};
  const Command set{"SET", "k", "1"};
  EXPECT_TRUE(disguise_of("stale-read", sort).may_be("wrong-reply", Names{"SORT"}));
  EXPECT_TRUE(disguise_of("torn-exec", {"ZADD", "k", "XX", "1", "a"}).may_be("wrong-reply", Names{"ZADD"}));
  EXPECT_TRUE(disguise_of("stale-read", sort).may_be_any("wrong-reply"));
  EXPECT_FALSE(disguise_of("torn-exec", {"ZADD", "k", "1", "a"}).may_be("wrong-reply", Names{"ZADD"}));
  EXPECT_FALSE(disguise_of("stale-read", set).may_be("unexpected-error", Names{"SET"}));
  EXPECT_FALSE(disguise_of("stale-read", set).may_be_any("wrong-reply"));
  EXPECT_FALSE(disguise_of("stale-read", {"SORT"}).may_be_any("wrong-reply"));
  EXPECT_FALSE(disguise_of("stale-read", sort).may_be_any("wrong-error-code"));
  EXPECT_FALSE(disguise_of("watch-misses-write", sort).may_be("wrong-reply", Names{"SORT"}));
}

TEST(Disguise, TakesAnAbortForAnotherRoundsOnlyIfItNeverComesBack) {
  const std::vector<std::string> script{"EVAL"};
  const Command set{"SET", "k", "1"};
  EXPECT_TRUE(disguise_of("watch-outlives-transaction", set, 10).may_be("watch-aborts-on-read", script));
  EXPECT_FALSE(disguise_of("watch-outlives-transaction", set).may_be("watch-aborts-on-read", script));
  EXPECT_FALSE(disguise_of("watch-outlives-transaction", set).may_be_any("watch-aborts-on-read"));
  EXPECT_FALSE(disguise_of("torn-exec", set, 10).may_stem_from_other_round());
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

TEST(Disguise, IsAllowedWhileItIsRareAndFailsTheRunOnceItKeepsComing) {
  Program program{.clients = {{{.commands = {{"SET", "key:b", "1"}}},
                               {.phase = 1, .commands = {{"MSETNX", "key:a", "2", "key:b", "2"}}},
                               {.phase = 2, .commands = {{"GET", "key:a"}}}}},
                  .key_prefix = "key:"};
  PaintedTarget target(paint_failed_write);
  const RoundSource source{.plan = [&](std::uint64_t, std::uint64_t seed) {
    return PlannedRound{.play = [&, seed] {
      const Program fresh = with_key_prefix(program, target.fresh_prefix());
      return Trial{play_program(target, fresh, needs_of(fresh), seed)};
    }};
  }};
  const auto anomalies_of = [&](std::uint64_t rounds, std::string_view allow_file) {
    const test::TempDir out;
    return search(target, source,
                  {.time = std::chrono::hours(1),
                   .rounds = rounds,
                   .allow = AllowList::parse(allow_file, "allow"),
                   .shrink_budget = std::chrono::hours(1),
                   .out_folder = out.path()})
        .anomalies;
  };
  const auto allowed_because = [](const std::optional<std::string>& reason) {
    return testing::ElementsAre(testing::AllOf(testing::Field(&Anomaly::kind, "failed-write-applied"),
                                               testing::Field(&Anomaly::allowed_because, reason)));
  };
  EXPECT_THAT(anomalies_of(2, "wrong-reply *: known"),
              allowed_because("it may be wrong-reply * in disguise"));
  EXPECT_THAT(anomalies_of(2, "wrong-reply MSETNX: known"),
              allowed_because("it may be wrong-reply MSETNX in disguise"));
  EXPECT_THAT(anomalies_of(2, "wrong-reply SORT: known"), allowed_because(std::nullopt));
  EXPECT_THAT(anomalies_of(100, "wrong-reply *: known"), allowed_because(std::nullopt));
}

TEST(Disguise, HidesNoPlantedBugOfAKindThatIsNotAllowed) {
  std::string file;
  for (const char* kind : {"wrong-reply", "missing-error", "torn-command", "torn-script",
                           "watch-misses-write", "watch-aborts-on-noop", "watch-aborts-on-read"})
    file += std::string(kind) + " *: known\n";
  // Those whose kinds may pass for disguises.
  for (const std::string bug :
       {"applied-twice", "failed-write-applied", "half-applied-exec", "pipeline-reordered", "stale-read",
        "torn-exec", "watch-check-races-exec", "watch-outlives-transaction"}) {
    const auto target = open_target({.targets = {"engine"}, .bug = bug, .schedule = Schedule::seeded});
    const test::TempDir out;
    const Report report = search(*target, generated_rounds(*target, {}, 1),
                                 {.seed = 1,
                                  .time = std::chrono::hours(1),
                                  .rounds = 50'000,
                                  .allow = AllowList::parse(file, "allow"),
                                  .out_folder = out.path()});
    EXPECT_EQ(report.outcome(), Outcome::anomaly) << bug;
  }
}

TEST(Inquest, GivesUpAGuessForTheRaceThatItsProgramMostlyShows) {
  Trial trial{
      {read_history(REDLIN_SOURCE_DIR "/tests/shrink/histories/torn-mset-looks-like-rollback.jsonl")}};
  const CheckOptions options;
  Finding guess = judge(trial, options).finding.value();
  ASSERT_EQ(guess.kind, "runtime-error-mishandled");
  const auto target =
      open_target({.targets = {"engine"}, .bug = "torn-command", .schedule = Schedule::seeded});
  Inquest inquest(*target, options, [](const Finding&) { return false; });
  const Finding shrunk = inquest.shrunk(guess, std::chrono::hours(1)).value();
  EXPECT_THAT(shrunk.kind, testing::StartsWith("torn-"));
  EXPECT_THAT(shrunk.commands, testing::Contains("MSET"));
}

TEST(KeepGoing, TracesAHangToItsCommandAndSendsThatNoMore) {
  std::atomic<int> hangs = 0;
  PaintedTarget target([&](Recording& recording) {
    auto& operations = recording.history.operations;
    const auto fatal = std::ranges::find_if(operations, [](const Operation& operation) {
      return is_word(operation.command[0], "HSET") && operation.reply == Reply(Integer{0});
    });
    if (fatal == operations.end()) return;
    *fatal = {.client = fatal->client, .call_ns = fatal->call_ns, .command = fatal->command, .lost = true};
    operations.erase(fatal + 1, operations.end());
    recording.breakdown = {kinds::server_hang, "It was silent."};
    ++hangs;
  });
  const test::TempDir out;
  const Report report = search_on(target, out, 1000);
  ASSERT_EQ(report.anomalies.size(), 1U);
  EXPECT_EQ(identity_of(report.anomalies[0]), "server-hang HSET");
  EXPECT_LT(hangs, 20);
}

}  // namespace
}  // namespace redlin
