// What `check` says when it is stopped at a limit, or cannot judge a history.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "harness/runner/judge_file.h"
#include "tests/support/shell.h"

namespace redlin::test {
namespace {

// Each is a command and its reply as JSON, and they run one after another from line 1.
std::string in_turn(const std::vector<std::pair<std::string, std::string>>& operations) {
  std::string text;
  int time = 0;
  for (const auto& [command, reply] : operations) {
    time += 10;
    text += fmt::format(R"({{"client":1,"call":{},"return":{},"command":[{}],"reply":{}}})"
                        "\n",
                        time, time + 1, command, reply);
  }
  return text;
}

const std::string set_k = R"("SET","k","v")";
const std::string ok_status = R"({"status":"OK"})";
const std::string queued_status = R"({"status":"QUEUED"})";

TEST(CheckBudgets, StopAFileThatNeverEnds) {
  const Shell shell;
  const Ended stalled = shell("mkfifo pipe; exec 3<>pipe; redlin check pipe --time 6s");
  EXPECT_ENDED(stalled, 3, "pipe: undecided: reading the file ran out of time");
  EXPECT_ENDED(stalled, 3, " s, reading, ");

  shell.folder().write("line", R"({"client":1,"call":1,"return":1,"command":["GET","k"],"reply":null})");
  EXPECT_ENDED(shell(R"sh(yes "$(cat line)" | redlin check - --memory 80M)sh"), 3,
               "undecided: reading the file ran out of memory");
}

TEST(CheckBudgets, AreForEachFile) {
  const Shell shell;
  shell.folder().write("good", in_turn({{set_k, ok_status}}));
  const Ended ended = shell("mkfifo a b; exec 3<>a 4<>b; redlin check a b good --time 2s");
  EXPECT_ENDED(ended, 3, "good: pass");
  EXPECT_ENDED(ended, 3, "reading the file ran out of time (2 times)");
}

// The result of a file whose explanation has only just begun.
FileResult stopped_while_explaining(const std::string& history, const FileCheckOptions& options) {
  const TempDir folder;
  FileResult stopped("");
  judge_file(folder.write("file", history), options, false, [&](const FileResult& so_far) {
    if (so_far.stage == FileStage::explaining) stopped = so_far;
  });
  stopped.cut_short(FileLimit::time);
  return stopped;
}

TEST(CheckBudgets, KeepAProvedViolationThatIsNotYetExplained) {
  const std::string history = in_turn({{set_k, ok_status},
                                       {R"("MULTI")", ok_status},
                                       {R"("GET","k")", queued_status},
                                       {R"("EXEC")", "[null]"}});
  const Report report = stopped_while_explaining(history, {}).report;
  EXPECT_EQ(report.outcome(), Outcome::anomaly);
  ASSERT_EQ(report.anomalies.size(), 1U);
  EXPECT_EQ(
      report.anomalies[0].sentence,
      "No order of the commands explains that client 1's EXEC (line 4) answered [(nil)]. That is proved, "
      "but the explanation ran out of time.");
  EXPECT_EQ(report.anomalies[0].timeline.operations.at(0).line, 4U);

  const FileResult maybe_allowed =
      stopped_while_explaining(history, {.allow = AllowList::parse("stale-read *: known", "allow")});
  EXPECT_EQ(maybe_allowed.report.outcome(), Outcome::undecided);
  EXPECT_EQ(maybe_allowed.input().message,
            "line 4 is wrong, in a way that may be allowed, but the explanation ran out of time");
}

TEST(UndecidedCheck, SaysWhereItGotStuckAndWhatItProved) {
  const Shell shell;
  shell.folder().write("file", in_turn({{set_k, ok_status},
                                        {R"("GET","k")", R"("v")"},
                                        {R"("EVAL","while true do end","2","a","b")", "1"},
                                        {set_k, ok_status}}));
  for (const std::string algorithm : {"fast", "plain"}) {
    const std::string check = "redlin check file --time 1s --algorithm " + algorithm;
    const Ended ended = shell(check);
    EXPECT_ENDED(ended, 3, "The search got stuck at line 3, EVAL");
    EXPECT_ENDED(ended, 3, "on the keys a, b. Every reply up to line 2 has a valid order.");
    EXPECT_ENDED(shell(check + " --json"), 3, R"("keys":["a","b"],"line":3,"valid_through_line":2})");
  }
}

TEST(UndecidedCheck, CountsEveryReason) {
  const Shell shell;
  const std::string add = R"("XADD","s","*","f","v")";
  const std::string history =
      in_turn({{set_k, ok_status}, {add, R"("1-0")"}, {R"("PFADD","h","a")", "1"}, {add, R"("2-0")"}});
  shell.folder().write("d/a.jsonl", history);
  shell.folder().write("d/b.jsonl", history);
  EXPECT_ENDED(shell("redlin check d/a.jsonl"), 3,
               "cannot judge XADD: the model does not cover XADD (2 times)");
  EXPECT_ENDED(shell("redlin check d --json"), 3,
               R"("undecided":[{"name":"cannot judge PFADD: the model does not cover PFADD","value":2},)"
               R"({"name":"cannot judge XADD: the model does not cover XADD","value":4}])");
}

}  // namespace
}  // namespace redlin::test
