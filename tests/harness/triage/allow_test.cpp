// The exit codes of `check` and `explore` beside an allowed anomaly.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/support/shell.h"

namespace redlin::test {
namespace {

// Each exchange is a client, a command and a reply, as JSON, and starts after the one before has returned.
Ended check_allowing(std::string_view entry,
                     const std::vector<std::tuple<int, std::string, std::string>>& exchanges) {
  std::string history;
  int time = 0;
  for (const auto& [client, command, reply] : exchanges) {
    time += 10;
    history += fmt::format(R"({{"client":{},"call":{},"return":{},"command":[{}],"reply":{}}})"
                           "\n",
                           client, time, time + 1, command, reply);
  }
  const Shell shell;
  return shell(fmt::format("redlin check {} --allow {}", shell.folder().write("h.jsonl", history),
                           shell.folder().write("allow", fmt::format("{}: known", entry))));
}

const std::string ok_reply = R"({"status":"OK"})";

TEST(AllowedAnomaly, HidesNoLaterOneInAFile) {
  const std::tuple<int, std::string, std::string> allowed{1, R"("LLEN","a")", "-7"};
  EXPECT_ENDED(check_allowing("wrong-reply LLEN", {allowed, allowed, {1, R"("HLEN","b")", "0"}}), 0, "known");
  EXPECT_ENDED(check_allowing("wrong-reply LLEN", {allowed, allowed, {1, R"("HLEN","b")", "-7"}}), 1, "HLEN");
}

TEST(AllowedAnomaly, LeavesUndecidedWhatMayFollowFromIt) {
  EXPECT_ENDED(check_allowing("wrong-type-accepted SETNX", {{1, R"("RPUSH","a","x")", "1"},
                                                            {1, R"("SETNX","a","y")", "1"},
                                                            {2, R"("RENAME","a","b")", ok_reply},
                                                            {2, R"("STRLEN","b")", "1"}}),
               3, "line 4 is wrong too");
}

TEST(AllowedAnomaly, OfAWatchLeavesItsKeysToBeJudged) {
  const auto reading = [](const std::string& value) {
    return check_allowing("watch-misses-write SET", {{1, R"("WATCH","a")", ok_reply},
                                                     {2, R"("SET","a","1")", ok_reply},
                                                     {1, R"("MULTI")", ok_reply},
                                                     {1, R"("INCR","a")", R"({"status":"QUEUED"})"},
                                                     {1, R"("EXEC")", "[2]"},
                                                     {2, R"("GET","a")", value}});
  };
  EXPECT_ENDED(reading(R"("2")"), 0, "known");
  EXPECT_ENDED(reading(R"("9")"), 1, "wrong-reply");
}

TEST(AllowedAnomaly, LeavesAnExplorationUndecided) {
  const Shell shell;
  EXPECT_ENDED(
      shell("echo 'assertion-failed *: known' >allow; redlin explore --allow allow " REDLIN_SOURCE_DIR
            "/examples/scenarios/stock_broken.lua"),
      3, "ended at an allowed anomaly");
}

}  // namespace
}  // namespace redlin::test
