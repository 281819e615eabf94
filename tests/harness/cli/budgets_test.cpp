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
  const std::string add = R"("GEOADD","g","0","0","m")";
  const std::string history = in_turn({{set_k, ok_status}, {add, "1"}, {R"("ZCARD","g")", "1"}, {add, "0"}});
  shell.folder().write("d/a.jsonl", history);
  shell.folder().write("d/b.jsonl", history);
  const Ended one = shell("redlin check d/a.jsonl");
  EXPECT_ENDED(one, 3, "1 of 4 operations were judged and show no anomaly");
  EXPECT_ENDED(one, 3, "cannot judge GEOADD: the model does not cover GEOADD (2 times)");
  EXPECT_ENDED(one, 3, "lines 2, 3, 4, with the unknown key g");
  const Ended both = shell("redlin check d --json");
  EXPECT_ENDED(both, 3,
               R"("undecided":[{"name":"cannot judge GEOADD: the model does not cover GEOADD","value":4},)"
               R"({"name":"cannot judge ZCARD: it depends on an unknown key","value":2}])");
  EXPECT_ENDED(both, 3, R"("not_judged":{"key_count":1,"keys":["g"],"lines":[2,3,4],"operations":3})");
}

TEST(UndecidedCheck, GivesWayToAnAnomalyOnOtherKeys) {
  const Shell shell;
  shell.folder().write("a.jsonl", in_turn({{R"("MULTI")", ok_status},
                                           {R"("PFADD","h","a")", R"({"status":"QUEUED"})"},
                                           {R"("INCR","n")", R"({"status":"QUEUED"})"},
                                           {R"("EXEC")", "[1,1]"},
                                           {R"("STRLEN","h")", "21"},
                                           {R"("GET","n")", "null"}}));
  EXPECT_ENDED(shell("redlin check a.jsonl --out out"), 1, "lines 2, 5, with the unknown key h");
  EXPECT_ENDED(shell("grep -l 'with the unknown key h' out/report.html out/summary.md | wc -l"), 0, "2");
}

}  // namespace
}  // namespace redlin::test
