// Every saved failure must still be judged one, still expose its planted bug, and pass on correct servers.
#include <algorithm>
#include <filesystem>

#include <gtest/gtest.h>

#include "harness/runner/check_files.h"
#include "harness/runner/replay.h"
#include "histories/workload/command_generator.h"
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
  auto paths = regression_files();
  // `./dev servers` plays those that need a cluster, a kill, or a second of load.
  std::erase_if(paths, [](const std::string& path) {
    return path.find("/redis-8.8.0/") != std::string::npos ||
           path.find("/valkey-9.1.0/") != std::string::npos;
  });
  const auto report = replay_on(options, paths, runs);
  ASSERT_EQ(report.inputs.size(), paths.size());
  for (const auto& input : report.inputs) {
    // `./dev servers` plays these on a newer release.
    if (!options.spawn.empty() && input.message.find("the target lacks") != std::string::npos) continue;
    EXPECT_EQ(input.outcome, Outcome::pass) << input.path << ": " << input.message;
  }
}

TEST(Regressions, AreJudgedAnomaliesAsTheyWereRecorded) {
  const test::TempDir out;
  const auto paths = regression_files();
  const auto inputs = check_files(paths, {.out_folder = out.path()}).inputs;
  ASSERT_EQ(inputs.size(), paths.size());
  for (const auto& input : inputs) EXPECT_EQ(input.outcome, Outcome::anomaly) << input.path;
}

// An explanation tries other versions of a key on a script, even between two reads by one of its commands.
TEST(Regressions, AnyScriptThatRacesARemovalIsExplained) {
  using namespace workload;
  RandomSource random(1);
  const Swarm swarm{.letters = 1};
  for (const Form& form : all_forms()) {
    if (form.types == 0 || form.has(Form::script)) continue;
    CommandGenerator generator(random, swarm, "p:");
    generator.focus(bit_of(generator.some_type(form.types)), 2);
    const auto keys = generator.keys_in_focus();
    const Command script =
        PassThroughScript{.commands = {generator.generate_plainly(form, form.variants[0])}}.command();
    const History history{
        .clients = {"1", "2"},
        .operations = {{.call_ns = 1, .return_ns = 2, .command = generator.fill(keys[0])},
                       {.call_ns = 1, .return_ns = 2, .command = generator.fill(keys[1])},
                       {.call_ns = 3, .return_ns = 9, .command = script, .reply = Status{"IMPOSSIBLE"}},
                       {.client = 1, .call_ns = 4, .return_ns = 8, .command = generator.remove(keys)}}};
    const RedisVerdict judgement = check_history(history);
    // A script whose free choices are only sampled is undecided.
    if (std::holds_alternative<checker::Undecided>(judgement)) continue;
    EXPECT_EQ(explain(history, std::get<RedisViolation>(judgement)).culprit, 2U) << form.spec->name;
  }
}

TEST(Regressions, ExposeEachPlantedBug) {
  for (const auto& bug : impl::planted_bugs()) {
    const std::string name(bug.name);
    const auto path = std::filesystem::path(regressions_folder) / "planted" / (name + ".jsonl");
    const auto report =
        replay_on({.targets = {"engine"}, .bug = name, .schedule = EngineSchedule::seeded}, {path}, 120);
    EXPECT_EQ(report.inputs.at(0).outcome, Outcome::anomaly) << name << ": " << report.inputs.at(0).message;
  }
}

TEST(Regressions, PassOnTheEngine) { expect_all_to_pass({.targets = {"engine"}}, 10); }

TEST(Regressions, PassOnRedis) {
  expect_all_to_pass({.spawn = "redis-server --bind 127.0.0.1 --port {port} --dir {dir} --save ''"}, 2);
}

}  // namespace
}  // namespace redlin
