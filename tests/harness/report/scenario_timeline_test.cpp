// The timeline of a scenario that failed, on the model and on a server.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "checker/library/view/json.h"
#include "tests/support/shell.h"

namespace redlin::test {
namespace {

using checker::Timeline;

Timeline timeline_of_scenario(std::string_view command, std::string_view scenario) {
  const Shell shell;
  EXPECT_ENDED(shell(fmt::format("redlin {} '" REDLIN_SOURCE_DIR "/examples/scenarios/{}.lua' --out out",
                                 command, scenario)),
               1, "it fails here");
  return nlohmann::json::parse(read_file(shell.folder().path("out/timelines.json")))
      .at("assertion-failed")
      .get<Timeline>();
}

TEST(ScenarioTimeline, HasTheFailingStepTheStatesAndTheExpiry) {
  for (const std::string_view command : {"explore", "run --seed 1 --scenario"}) {
    const Timeline timeline = timeline_of_scenario(command, "lock_broken");
    const auto failing =
        std::ranges::find(timeline.operations, Timeline::Role::culprit, &Timeline::Operation::role);
    ASSERT_NE(failing, timeline.operations.end()) << command;
    EXPECT_EQ(timeline.lanes.at(failing->lane) + ": " + failing->label, "client 2: GET lock") << command;
    EXPECT_EQ(failing->changes.at(0).before, "absent") << command;
    EXPECT_THAT(timeline.annotations,
                testing::Contains(testing::Field(&Timeline::Annotation::text, "lock expires")))
        << command;
  }
}

TEST(ScenarioTimeline, BlamesTheCommandThatBrokeAnInvariantAndNotTheReadThatSawIt) {
  const Timeline timeline = timeline_of_scenario("explore", "transfer_broken");
  const auto failing =
      std::ranges::find(timeline.operations, Timeline::Role::culprit, &Timeline::Operation::role);
  ASSERT_NE(failing, timeline.operations.end());
  EXPECT_EQ(failing->label, "EXEC");
}

}  // namespace
}  // namespace redlin::test
