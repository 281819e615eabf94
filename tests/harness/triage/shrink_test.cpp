#include "harness/triage/shrink.h"

#include <algorithm>
#include <map>
#include <random>

#include <gtest/gtest.h>

#include "harness/triage/serialize.h"
#include "histories/workload/requirements.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/text.h"

namespace redlin {
namespace {

using Commands = std::vector<Command>;

// By phase, and within one by client.
std::string spelled(const Program& program) {
  std::map<std::uint32_t, std::string> phases;
  for (const auto& pipelines : program.clients) {
    for (const auto& pipeline : pipelines) {
      if (pipeline.pause_ms > 0) phases[pipeline.phase] += "wait; ";
      for (const auto& command : pipeline.commands)
        phases[pipeline.phase] += show_command(command.args()) + "; ";
    }
  }
  std::string text;
  for (const auto& entry : phases) text += entry.second;
  return text;
}

bool has_in_order(const Program& program, std::initializer_list<std::string_view> parts) {
  const auto text = spelled(program);
  std::size_t at = 0;
  return std::ranges::all_of(parts,
                             [&](auto part) { return (at = text.find(part, at)) != std::string::npos; });
}

Commands repeated(const Commands& turn, int times) {
  Commands commands;
  while (times-- > 0) commands.insert(commands.end(), turn.begin(), turn.end());
  return commands;
}

// Three clients race with these commands among noise.
Program noisy_race(const Commands& first, const Commands& second) {
  const auto noise = repeated({{"GET", "p:n"}, {"MULTI"}, {"INCR", "p:n"}, {"EXEC"}}, 5);
  return {.clients = {{{.commands = noise}, {.commands = first}},
                      {{.commands = second}, {.commands = noise}},
                      {{.commands = noise}}},
          .key_prefix = "p:"};
}

TEST(Shrink, LeavesOnlyWhatAnAnomalyNeedsInAFixedOrder) {
  const auto script = workload::PassThroughScript{
      .kind = workload::PassThroughScript::Kind::pcall,
      .commands = {{"SREM", "p:b", "12345",
                    "x"}}}.command();
  const auto program = noisy_race({{"WATCH", "p:a", "p:b"}}, {{"MULTI"}, script, {"PING"}, {"EXEC"}});
  const auto result = shrink(
      program, [](const Program& candidate) { return has_in_order(candidate, {"WATCH p", "SREM p"}); });
  EXPECT_EQ(spelled(result.program), "WATCH p:a; SREM p:a 1; ");
  EXPECT_FALSE(requirements_of(result.program).races);
  EXPECT_LT(result.runs, 150U);
}

TEST(Shrink, KeepsAPauseWhosePipelineHasGone) {
  const Program program{.clients = {{{.phase = 0, .pause_ms = 5, .commands = {{"SET", "p:a", "1"}}},
                                     {.phase = 1, .pause_ms = 20, .commands = {{"PING"}}},
                                     {.phase = 2, .commands = {{"GET", "p:a"}}}}},
                        .key_prefix = "p:"};
  const auto result = shrink(
      program, [](const Program& candidate) { return has_in_order(candidate, {"SET", "wait", "GET"}); });
  EXPECT_EQ(spelled(result.program), "SET p:a 1; wait; GET p:a; ");
}

TEST(Shrink, KeepsThePauseThatLetsAClientBlock) {
  const Program program{.clients = {{{.commands = {{"BLPOP", "p:l", "1"}}, .detached = true}},
                                    {{.phase = 1, .pause_ms = 2, .commands = {{"RPUSH", "p:l", "a"}}}}},
                        .key_prefix = "p:"};
  const Shrunk shrunk =
      shrink(program, [](const Program& candidate) { return command_count(candidate) == 2; });
  EXPECT_EQ(shrunk.program.clients.at(1).at(0).pause_ms, 2U);
}

TEST(Shrink, KeepsEnoughOfAPipelineForItsRaceToRecur) {
  const auto program =
      noisy_race(repeated({{"RENAME", "p:a", "p:b"}, {"TTL", "p:a"}}, 20), repeated({{"EXISTS", "p:a"}}, 20));
  const auto chance_in_2000 = [](const Program& candidate) -> std::size_t {
    std::map<std::string_view, std::size_t> counts;
    for (const auto& pipelines : candidate.clients) {
      for (const auto& pipeline : pipelines) {
        for (const auto& command : pipeline.commands) ++counts[command[0]];
      }
    }
    return requirements_of(candidate).races ? counts["RENAME"] * counts["EXISTS"] : 0;
  };
  for (unsigned seed = 0; seed < 5; ++seed) {
    std::mt19937 random(seed);
    Program latest_failure;
    const auto result = shrink(program, [&](const Program& candidate) {
      const bool fails = random() % 2000 < chance_in_2000(candidate);
      if (fails) latest_failure = candidate;
      return fails;
    });
    EXPECT_TRUE(result.program == latest_failure);
    EXPECT_LE(command_count(result.program), 40U);
    EXPECT_GE(chance_in_2000(result.program) * runs_to_reproduce(result.program), 5 * 2000U)
        << spelled(result.program);
  }
}

TEST(Shrink, NeverTriesAProgramThatLeavesItsPrefixOrWaitsLonger) {
  const auto program =
      noisy_race({{"MSET", "p:a", "users", "p:b", "x"}}, {{"MULTI"}, {"BLPOP", "p:l", "9"}, {"EXEC"}});
  const auto result = shrink(program, [](const Program& candidate) {
    const auto requirements = requirements_of(candidate);
    EXPECT_TRUE(!requirements.exclusive() && !requirements.timed) << spelled(candidate);
    return has_in_order(candidate, {"users", "BLPOP"});
  });
  EXPECT_EQ(command_count(result.program), 3U);
}

TEST(Shrink, GivesTheOriginalBackIfItNeverFailsAgainOrIsCancelled) {
  const auto program = noisy_race({{"PING"}}, {{"PING"}});
  const auto never = shrink(program, [](const Program&) { return false; });
  EXPECT_TRUE(never.program == program && !never.reproduced && never.runs > 100);
  const auto cancelled =
      shrink(program, [](const Program&) { return true; }, {.cancelled = [] { return true; }});
  EXPECT_TRUE(cancelled.program == program && cancelled.runs == 0);
}

TEST(Shrink, TakesARacingPipelineOutOfItsTransactions) {
  const Program program{.clients = {{{.commands = repeated({{"MULTI"}, {"INCR", "p:a"}, {"EXEC"}}, 8)}},
                                    {{.commands = repeated({{"GET", "p:a"}}, 8)}}},
                        .key_prefix = "p:"};
  const auto result = shrink(program, [](const Program& candidate) {
    return requirements_of(candidate).races &&
           has_in_order(candidate, {"INCR", ";", "INCR", ";", "INCR", "GET"});
  });
  EXPECT_EQ(spelled(result.program), "INCR p:a; INCR p:a; INCR p:a; GET p:a; ");
}

TEST(Serialize, SendsARaceInTheOrderThatItRanUpToTheWrongReply) {
  History history{.header = {.key_prefix = "p:"}, .clients = {"1", "2"}};
  const Commands first = {{"SET", "p:a", "1"}, {"MULTI"}, {"INCR", "p:a"}, {"EXEC"}, {"DEL", "p:a"}};
  for (const Command& command : first) history.operations.push_back({.client = 0, .command = command});
  for (const Command& command : repeated({{"GET", "p:a"}}, 3))
    history.operations.push_back({.client = 1, .command = command});

  const auto operations = leading_up_to(history, std::vector<OperationIndex>{0, 5, 3}, 6);
  const Program whole = serial_program(history, operations, Pipelining::as_recorded);
  EXPECT_EQ(spelled(whole), "SET p:a 1; GET p:a; MULTI; INCR p:a; EXEC; GET p:a; ");
  EXPECT_FALSE(requirements_of(whole).races);
  EXPECT_EQ(whole.clients[0].size(), 2U);

  const Program cut_short = serial_program(history, std::span(operations).first(4), Pipelining::none);
  EXPECT_EQ(spelled(cut_short), "SET p:a 1; GET p:a; MULTI; INCR p:a; EXEC; ");
  EXPECT_EQ(cut_short.clients[0].size(), 4U);
}

}  // namespace
}  // namespace redlin
