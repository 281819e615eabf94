#include "histories/workload/program_edits.h"

#include <gmock/gmock.h>

namespace redlin::shrinking {
namespace {

Pipeline sent(std::uint32_t phase, std::vector<Command> commands) {
  return {.phase = phase, .commands = std::move(commands)};
}

// Client 0 opens a transaction before client 1 writes, and ends it afterwards.
const Program interleaved{.clients = {{sent(0, {{"MULTI"}, {"GET", "a"}}), sent(2, {{"EXEC"}})},
                                      {sent(1, {{"SET", "a", "1"}}), sent(3, {{"DEL", "a"}})}}};

TEST(ProgramEdits, ATransactionTakesEffectAtItsEnd) {
  EXPECT_EQ(units_by_effect(interleaved),
            (std::vector<CommandPositions>{{{1, 0, 0}}, {{0, 0, 0}, {0, 0, 1}, {0, 1, 0}}, {{1, 1, 0}}}));
}

TEST(ProgramEdits, ReplacementsGoByThePositionsOfTheOriginal) {
  const Program program{.clients = {{sent(0, {{"GET", "a"}, {"GET", "a"}, {"GET", "a"}})}}};
  EXPECT_EQ(
      with_replacements(program, {{{0, 0, 0}, {{"DEL", "b"}, {"DEL", "c"}}}, {{0, 0, 2}, {{"DEL", "d"}}}}),
      Program{.clients = {{sent(0, {{"DEL", "b"}, {"DEL", "c"}, {"GET", "a"}, {"DEL", "d"}})}}});
}

TEST(ProgramEdits, EndingAtACommandDropsWhatTakesEffectLater) {
  EXPECT_EQ(ending_with(interleaved, {1, 0, 0}, {{"TTL", "a"}}),
            (Program{.clients = {{}, {sent(1, {{"SET", "a", "1"}}), sent(4, {{"TTL", "a"}})}}}));
}

TEST(ProgramEdits, ACountedListShrinksToEachOfItsItems) {
  for (const auto& [command, shorter] : std::vector<std::pair<Command, Command>>{
           {{"HTTL", "h", "FIELDS", "3", "a", "b", "c"}, {"HTTL", "h", "FIELDS", "1", "b"}},
           {{"HSETEX", "h", "FIELDS", "2", "a", "1", "b", "2"}, {"HSETEX", "h", "FIELDS", "1", "b", "2"}},
           {{"XREAD", "STREAMS", "x", "y", "0", "$"}, {"XREAD", "STREAMS", "y", "$"}}})
    EXPECT_THAT(simpler_than(command), testing::Contains(std::vector{shorter})) << command[0];
}

TEST(ProgramEdits, MergedClientsKeepTheOrderOfPhases) {
  const Program program{
      .clients = {{sent(1, {{"GET", "b"}})}, {sent(0, {{"GET", "a"}}), sent(2, {{"GET", "c"}})}}};
  EXPECT_EQ(
      with_clients_merged(program, 1, 0),
      (Program{.clients = {{sent(0, {{"GET", "a"}}), sent(1, {{"GET", "b"}}), sent(2, {{"GET", "c"}})}}}));
}

TEST(ProgramEdits, ARoundAfterAnotherGetsConnectionsAsARunLeavesThem) {
  const Program first{.clients = {{sent(0, {{"WATCH", "a"}})}, {sent(1, {{"MULTI"}})}}};
  const Program both = after(first, {.clients = {{sent(0, {{"GET", "b"}})}}}, 1);
  ASSERT_EQ(both.clients.size(), 2U);
  EXPECT_EQ(both.clients[0].back().commands.back(), Command{"UNWATCH"});
  ASSERT_EQ(both.clients[1].size(), 2U);
  EXPECT_EQ(both.clients[1][0].cut, Cut::after_reply);
  EXPECT_EQ(both.clients[1][1], sent(2, {{"GET", "b"}}));
}

TEST(ProgramEdits, ARoundInsideAnotherHasItsOwnConnections) {
  const Program outer{.clients = {{sent(0, {{"SET", "a", "1"}}), sent(1, {{"GET", "a"}})}}};
  EXPECT_EQ(before_last_phase({.clients = {{sent(0, {{"DEL", "b"}})}}}, outer),
            (Program{.clients = {{sent(0, {{"SET", "a", "1"}}), sent(2, {{"GET", "a"}})},
                                 {sent(1, {{"DEL", "b"}})}}}));
}

}  // namespace
}  // namespace redlin::shrinking
