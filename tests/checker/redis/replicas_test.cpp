// What a replica, a failover and a moving slot may show, on histories that are written out.
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include <fmt/format.h>

#include "checker/redis/history_check.h"
#include "histories/format/history_file.h"
#include "tests/support/support.h"

namespace redlin {
namespace {

// Client 1 speaks to the primary, and clients 2 and 3 to its replica.
constexpr std::string_view nodes = R"({"node":"a","clients":[1]}
{"node":"b","role":"replica","clients":[2,3]})";

struct Line {
  int client = 0;  // None for an event, which is then all of `command`.
  std::string command;
  std::string reply = R"({"status":"OK"})";
};

const std::string queued_json = R"({"status":"QUEUED"})";

Line sync(int client) { return {0, fmt::format(R"("event":"sync","client":{})", client)}; }

// Each line is over before the next starts.
bool passes(std::string_view node_lines, const std::vector<Line>& lines) {
  std::string text = fmt::format(
      "{}\n{}\n", R"({"format":"redlin-history","version":2,"server":"redis 7.0.15"})", node_lines);
  int now = 0;
  for (const auto& [client, command, reply] : lines) {
    now += 10;
    text += client == 0 ? fmt::format("{{{},\"time\":{}}}\n", command, now)
                        : fmt::format(R"({{"client":{},"call":{},"return":{},"command":[{}],"reply":{}}})"
                                      "\n",
                                      client, now, now + 5, command, reply);
  }
  const test::TempDir folder;
  folder.write("history.jsonl", text);
  const RedisVerdict verdict = check_history(read_history(folder.path("history.jsonl")));
  if (const auto* undecided = std::get_if<checker::Undecided>(&verdict)) ADD_FAILURE() << undecided->reason;
  return std::holds_alternative<checker::Linearizable>(verdict);
}

const Line write_1{1, R"("SET","k","1")"};
const Line write_2{1, R"("SET","k","2")"};

Line reads(int client, int value) { return {client, R"("GET","k")", fmt::format("\"{}\"", value)}; }

TEST(Replica, MayLagButNotGoBackOnOneConnection) {
  EXPECT_TRUE(passes(nodes, {write_1, write_2, reads(2, 1), reads(2, 2), reads(3, 1)}));
  EXPECT_FALSE(passes(nodes, {write_1, write_2, reads(2, 2), reads(2, 1)}));
}

TEST(Replica, NeverRunsAheadAndExcusesNoReadOfThePrimary) {
  EXPECT_FALSE(passes(nodes, {write_1, reads(2, 2), write_2}));
  EXPECT_FALSE(passes(nodes, {write_1, write_2, reads(1, 1), reads(2, 1)}));
}

TEST(Replica, HasAWriteOnceWaitSaysSo) {
  const auto wait = [](const char* count) { return Line{1, R"("WAIT","1","5")", count}; };
  EXPECT_FALSE(passes(nodes, {write_1, write_2, wait("1"), reads(2, 1)}));
  EXPECT_TRUE(passes(nodes, {write_1, write_2, wait("0"), reads(2, 1)}));
  EXPECT_TRUE(passes(nodes, {write_1, wait("1"), write_2, reads(2, 1)}));
}

TEST(Replica, EqualsThePrimaryAfterASync) {
  EXPECT_FALSE(passes(nodes, {write_1, write_2, sync(2), reads(2, 1)}));
  EXPECT_TRUE(passes(nodes, {write_1, write_2, sync(2), reads(2, 2)}));
}

TEST(Replica, ShowsAPrefixOfWholeTransactionsAcrossKeys) {
  const Line write_other{1, R"("SET","j","1")"};
  const auto sees = [](const char* values) { return Line{2, R"("MGET","k","j")", values}; };
  EXPECT_TRUE(passes(nodes, {write_1, write_other, sees(R"(["1",null])")}));
  EXPECT_FALSE(passes(nodes, {write_1, write_other, sees(R"([null,"1"])")}));
  EXPECT_FALSE(passes(nodes, {{1, R"("MULTI")"},
                              {1, write_1.command, queued_json},
                              {1, write_other.command, queued_json},
                              {1, R"("EXEC")", R"([{"status":"OK"},{"status":"OK"}])"},
                              sees(R"(["1",null])")}));
}

TEST(Move, ExcusesAnAbortButNoMissedWrite) {
  const Line move{0, R"("event":"move","end":25)"};
  const Line watch{1, R"("WATCH","k")"};
  const Line multi{1, R"("MULTI")"};
  EXPECT_FALSE(passes("", {watch, multi, {1, R"("EXEC")", "null"}}));
  EXPECT_TRUE(passes("", {watch, move, multi, {1, R"("EXEC")", "null"}}));
  EXPECT_FALSE(passes("", {watch, move, {2, write_1.command}, multi, {1, R"("EXEC")", "[]"}}));
}

}  // namespace
}  // namespace redlin
