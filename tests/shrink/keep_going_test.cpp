// A search that goes on after anomalies, on the model with faults painted onto its histories.
#include <algorithm>
#include <atomic>
#include <filesystem>

#include <gmock/gmock.h>

#include "harness/run/disguise.h"
#include "harness/run/generated.h"
#include "histories/history_file.h"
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

TEST(KeepGoing, TakesAGuessForAKnownFaultOnlyIfItsUnusualCommandIsThere) {
  const std::vector<Anomaly> listed = {{.kind = "unexpected-error", .commands = {"SET"}},
                                       {.kind = "wrong-reply", .commands = {"SORT"}}};
  const auto behind = [&](std::string kind, const Command& write) {
    Finding finding{.kind = std::move(kind)};
    finding.trial.recording.history.operations = {{.command = write}, {.command = {"GET", "k"}}};
    return anomaly_behind(finding, listed);
  };
  EXPECT_EQ(behind("stale-read", {"SORT", "l", "STORE", "k"}), &listed[1]);
  EXPECT_EQ(behind("stale-read", {"SET", "k", "1"}), nullptr);
  EXPECT_EQ(behind("watch-misses-write", {"SORT", "l", "STORE", "k"}), nullptr);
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
