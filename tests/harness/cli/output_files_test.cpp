// The files that the program leaves: whole, never at the cost of earlier failures, and never silently absent.
#include <gtest/gtest.h>

#include "tests/support/shell.h"

namespace redlin::test {
namespace {

const std::string failing_run = "redlin run --bug abort-reply-shape --seed 1 --time 100s --shrink-time 0 ";
const std::string passing_run = "redlin run --seed 1 --rounds 5 ";

TEST(OutputFolder, KeepsTheFailuresOfEarlierRuns) {
  const Shell shell;
  ASSERT_EQ(shell(failing_run + "--out out; cp -r out first").code, 0);
  EXPECT_ENDED(shell(failing_run + "--out out"), 1, "out/earlier/report.html has the last run's failures");
  EXPECT_ENDED(shell(passing_run + "--out out"), 0, "out/earlier/report-2.html");
  EXPECT_EQ(shell(passing_run + "--out out").output.find("earlier"), std::string::npos);
  EXPECT_ENDED(
      shell("cmp first/report.html out/earlier/report.html && cmp first/summary.json "
            "out/earlier/summary.json && cd first && for file in *.jsonl; do cmp $file ../out/$file; done"),
      0, "");
}

TEST(OutputFolder, DoesNotKeepAnEarlierPassAsTheVerdictOfARunThatCouldNotStart) {
  const Shell shell;
  ASSERT_EQ(shell(passing_run + "--out out").code, 0);
  EXPECT_EQ(shell(passing_run + "--out out --target unix://nobody.sock").code, 2);
  EXPECT_ENDED(shell("cat out/summary.json"), 0, "could not be reached");
  EXPECT_ENDED(shell("redlin merge out"), 2, "could not be reached");
}

TEST(OutputFolder, ThatCannotBeWrittenIsFoundBeforeTheRun) {
  const Shell shell;
  EXPECT_ENDED(shell("touch file; redlin run --time 1h --out file/out"), 2, "cannot write file/out");
}

// A limit on the size of files fails a write halfway, as a full disk does.
TEST(FullDisk, IsAnErrorThatLeavesEarlierFilesWholeAndStillShowsTheAnomaly) {
  const Shell shell;
  ASSERT_EQ(shell(passing_run + "--out out; cp -r out before").code, 0);
  const std::string cramped = "(trap '' XFSZ; ulimit -f 1; " + failing_run + "--out out";
  const Ended ended = shell(cramped + " 2>&1; echo exit $?) | cat");
  for (const char* text : {"abort-reply-shape", "redlin: cannot write out/", "exit 2"})
    EXPECT_ENDED(ended, 0, text);
  EXPECT_ENDED(shell(cramped + " --json 2>&1) | grep '^{'"), 0, R"("verdict":"error","version")");
  EXPECT_ENDED(shell("diff -r before out"), 0, "");
  EXPECT_ENDED(shell(passing_run + ">/dev/full"), 2, "cannot write to standard output");
}

TEST(UnwritableFolder, HidesNoSubcommandsAnomaly) {
  const Shell shell;
  ASSERT_EQ(shell(failing_run + "--out saved; touch redlin-out").code, 0);
  for (const std::string& command :
       {failing_run, std::string("cat saved/*.jsonl | redlin check -"),
        std::string("redlin explore '" REDLIN_SOURCE_DIR "/examples/scenarios/stock_broken.lua'")}) {
    const Ended ended = shell(command);
    for (const char* text : {"  rule  ", "redlin: cannot write redlin-out/"}) EXPECT_ENDED(ended, 2, text);
  }
}

TEST(WrittenAllowFile, KeepsItsLinkAndItsModeAndReplacesNoPipe) {
  const Shell shell;
  ASSERT_EQ(shell("touch real; chmod 640 real; ln -s real link; mkfifo out.pipe; mkdir out; mv out.pipe "
                  "out/junit.xml")
                .code,
            0);
  EXPECT_EQ(shell(failing_run + "--write-allow link").code, 1);
  EXPECT_ENDED(shell("test -L link && grep -q abort-reply-shape real && stat -c %a real"), 0, "640");
  EXPECT_ENDED(shell(passing_run + "--out out"), 2, "out/junit.xml: it is not a regular file");
}

}  // namespace
}  // namespace redlin::test
