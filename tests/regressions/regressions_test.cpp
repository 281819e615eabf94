// Every saved failure must still be judged one, still expose its planted bug, and pass on correct servers.
#include <algorithm>
#include <filesystem>

#include <gtest/gtest.h>

#include "harness/run/replay.h"
#include "histories/history_file.h"
#include "impl/bugs.h"
#include "tests/support/support.h"

namespace redlin {
namespace {

const std::string regressions_folder = REDLIN_SOURCE_DIR "/histories/regressions";

std::vector<std::string> regression_files() {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(regressions_folder)) {
    if (entry.path().extension() == ".jsonl") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

Report replay_on(const TargetOptions& options, const std::vector<std::string>& paths,
                 std::optional<std::uint32_t> runs) {
  const test::TempDir out;
  return replay(*open_target(options), paths, {.runs = runs, .out_folder = out.path()});
}

void expect_all_to_pass(const TargetOptions& options, std::uint32_t runs) {
  const auto paths = regression_files();
  const auto report = replay_on(options, paths, runs);
  ASSERT_EQ(report.inputs.size(), paths.size());
  for (const auto& input : report.inputs)
    EXPECT_EQ(input.outcome, Outcome::pass) << input.path << ": " << input.message;
}

TEST(Regressions, AreJudgedAnomaliesAsTheyWereRecorded) {
  for (const auto& path : regression_files()) {
    const auto history = read_history(path);
    // No reply is wrong in the history of a server that stopped answering.
    if (history.header.anomaly == kinds::server_hang) continue;
    EXPECT_TRUE(std::holds_alternative<Failed>(check_history(history))) << path;
  }
}

TEST(Regressions, ExposeEachPlantedBug) {
  for (const auto& bug : impl::planted_bugs()) {
    const std::string name(bug.name);
    const auto path = std::filesystem::path(regressions_folder) / "planted" / (name + ".jsonl");
    const auto report =
        replay_on({.targets = {"engine"}, .bug = name, .schedule = Schedule::seeded}, {path}, 120);
    EXPECT_EQ(report.inputs.at(0).outcome, Outcome::anomaly) << name << ": " << report.inputs.at(0).message;
  }
}

TEST(Regressions, PassOnTheEngine) { expect_all_to_pass({.targets = {"engine"}}, 10); }

TEST(Regressions, PassOnRedis) {
  expect_all_to_pass({.spawn = "redis-server --bind 127.0.0.1 --port {port} --dir {dir} --save ''"}, 2);
}

}  // namespace
}  // namespace redlin
