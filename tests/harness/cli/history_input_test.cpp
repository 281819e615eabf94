// Histories as other people's recorders write them: compressed, under other names, and in other units of
// time.
#include <algorithm>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "histories/format/history_file.h"
#include "tests/support/shell.h"

namespace redlin::test {
namespace {

// A key is set for 50 ms at the first time, and read at the second.
std::string expiry_history(std::string_view set_at, std::string_view read_at, std::string_view reply) {
  return fmt::format(
      R"({{"client":1,"call":{0},"return":{0},"command":["SET","k","v","PX","50"],"reply":{{"status":"OK"}}}}
{{"client":2,"call":{1},"return":{1},"command":["GET","k"],"reply":{2}}}
)",
      set_at, read_at, reply);
}

std::string unit_header(std::string_view unit) {
  return fmt::format(R"({{"format":"redlin-history","time_unit":"{}"}})"
                     "\n",
                     unit);
}

TEST(HistoryInput, AFolderGivesEachKindOfFileAndNamesTheRest) {
  const Shell shell;
  shell.folder().write("wrong", expiry_history("1", "2", "null"));
  shell.folder().write("d/right.jsonl", expiry_history("1", "2", R"("v")"));
  shell.folder().write("d/notes.txt", "");
  EXPECT_ENDED(shell("redlin check d"), 0, "d/notes.txt");
  EXPECT_ENDED(shell("redlin replay d --runs 1"), 0, "d/notes.txt");
  EXPECT_ENDED(shell("cp wrong d/a.ndjson; gzip <wrong >d/b.jsonl.gz; gzip <wrong >d/c.NDJSON.gz; redlin "
                     "check d --json"),
               1, R"("occurrences":3)");
  EXPECT_ENDED(shell("redlin replay d/b.jsonl.gz --runs 1 --json"), 0, R"("runs":1)");
}

TEST(HistoryInput, GzipMustBeWholeAndKeepsToTheLimits) {
  const Shell shell;
  shell.folder().write("h", expiry_history("1", "2", "null"));
  EXPECT_ENDED(shell("(head -1 h | gzip; tail -1 h | gzip) | redlin check -"), 1, "line 2");
  EXPECT_ENDED(shell("gzip <h | head -c -1 | redlin check -"), 2,
               "standard input: the gzip file is cut short");
  EXPECT_ENDED(shell("(head -1 h | gzip; tail -1 h) | redlin check -"), 2, "the gzip file is damaged");
  EXPECT_ENDED(shell("echo '0 :invoke :read nil' | gzip | redlin check --model register -"), 0,
               "1 operation");
  ASSERT_EQ(shell("head -c 1100000 /dev/zero | gzip >m; for i in $(seq 256); do cat m; done >big.gz").code,
            0);
  EXPECT_ENDED(shell("redlin check big.gz"), 2, "longer than 64 MiB");
  EXPECT_ENDED(shell("redlin check --model register big.gz"), 2, "larger than 256 MiB");
}

TEST(HistoryInput, TimesAreJudgedInTheirUnit) {
  struct Case {
    std::string history;
    int code;
    std::string_view text;
  };
  const Shell shell;
  for (const auto& [history, code, text] : std::vector<Case>{
           {unit_header("us") + expiry_history("0", "100000", "null"), 0},
           {unit_header("us") + expiry_history("0", "100000", R"("v")"), 1},
           {unit_header("ms") + expiry_history("0.25", "10.5", "null"), 1},
           {unit_header("s") + expiry_history("1799074441.123456", "1799074441.2", R"("v")"), 1},
           // Within one tick of a coarse clock, and across one, the key may be alive or dead.
           {unit_header("s") + expiry_history("7", "7", "null"), 0},
           {unit_header("s") + expiry_history("7", "8", R"("v")"), 0},
           {unit_header("s") + expiry_history("7", "9", R"("v")"), 1},
           {expiry_history("1799074441000", "1799074441100", "null"), 2, R"("time_unit":"ms")"},
           {expiry_history("1799074441", "1799074449", R"("v")"), 2, R"("time_unit":"s")"},
           {unit_header("ns") + expiry_history("1799074441000", "1799074441100", "null"), 1},
           {expiry_history("1799074441000", "1799074441010", R"("v")"), 0},
           {expiry_history("1799074441000", "1799074441010", R"("w")"), 1},
           {expiry_history("1.5", "2", "null"), 2, "unless the header has a \"time_unit\""},
           {expiry_history("1", "2", "null") + unit_header("ms"), 2, "must be the first line"},
           {unit_header("s") + expiry_history("1", "1799074441000", "null"), 2, "292 years"},
           {unit_header("minutes") + expiry_history("1", "2", "null"), 2, "time_unit"}}) {
    SCOPED_TRACE(history);
    shell.folder().write("h.jsonl", history);
    EXPECT_ENDED(shell("redlin check h.jsonl"), code, text);
  }
}

TEST(HistoryInput, AReplayAsksForTheUnitOfDates) {
  const Shell shell;
  const std::string history = expiry_history("1799074441000", "1799074441100", "null");
  shell.folder().write("bare.jsonl", history);
  shell.folder().write("named.jsonl", unit_header("ms") + history);
  EXPECT_ENDED(shell("redlin replay bare.jsonl --runs 1"), 2, R"("time_unit":"ms")");
  EXPECT_ENDED(shell("redlin replay named.jsonl --runs 1"), 0, "Pass");
}

TEST(HistoryInput, TheUnitCoversEveryTimeOfALongFile) {
  std::string text = unit_header("ms");
  for (int i = 0; i < 20'000; ++i)
    text += R"({"client":1,"call":1,"return":2,"command":["GET","k"],"reply":null})"
            "\n";
  text += R"({"client":1,"call":"3.5","return":null,"until":4e0,"command":["GET","k"]}
{"event":"restart","time":5,"end":6.1})";
  const History history = parse_history(text);
  EXPECT_EQ(std::ranges::count(history.operations, 2'099'999, &Operation::return_ns), 20'000);
  EXPECT_EQ(history.operations.back().call_ns, 3'500'000);
  EXPECT_EQ(history.operations.back().return_ns, 4'099'999);
  EXPECT_EQ(history.events.at(0).time_ns, 5'000'000);
  EXPECT_EQ(history.events.at(0).end_ns, 6'199'999);
}

}  // namespace
}  // namespace redlin::test
