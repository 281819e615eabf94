// Runs the examples of the manual's pages, as they stand there but for the length of their runs.
#include <gmock/gmock.h>

#include <iterator>
#include <sstream>
#include <vector>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "tests/support/shell.h"

namespace redlin::test {
namespace {

using ::testing::ElementsAreArray;

std::vector<std::string> blocks_of(const std::string& page, const std::string& language) {
  std::istringstream lines(read_file(REDLIN_SOURCE_DIR "/docs/" + page));
  std::vector<std::string> blocks;
  for (std::string line; std::getline(lines, line);) {
    if (line != "```" + language) continue;
    blocks.emplace_back();
    while (std::getline(lines, line) && line != "```") blocks.back() += line + '\n';
  }
  return blocks;
}

// Stands for the program, and notes each exit code.
constexpr std::string_view brief_redlin = R"(#!/bin/sh
case "$*" in
  run*--bug*) set -- "$@" --schedule seeded --seed 1 --time 100s ;;
  replay*--bug*) set -- "$@" --schedule seeded ;;
  run*) set -- "$@" --seed 1 --rounds 12 ;;
  replay*) set -- "$@" --runs 1 ;;
esac
')" REDLIN_PROGRAM R"(' "$@"
echo $? >>codes
)";

// The exit code of each call of redlin in the page's shell blocks, but for those that build it.
std::vector<int> follow(const Shell& shell, const std::string& page, const std::string& url = "") {
  shell.folder().write("brief", brief_redlin);
  std::string script =
      "set -e; chmod +x brief; mkdir build; ln -s ../brief build/redlin; redlin() { ./brief \"$@\"; }\n"
      "ln -s '" REDLIN_SOURCE_DIR "/histories' '" REDLIN_SOURCE_DIR "/examples' .\n";
  for (const auto& block : blocks_of(page, "sh")) {
    if (!block.starts_with("./dev ")) script += block;
  }
  boost::replace_all(script, "redis://localhost:6379", url);
  // The rounds end a run, since a few seconds could pass on a loaded machine before one is played.
  for (const char* time : {"--time 2s", "--time 5s"}) boost::erase_all(script, time);
  const Ended ended = shell(script);
  EXPECT_EQ(ended.code, 0) << ended.output;
  std::istringstream codes(read_file(shell.folder().path("codes")));
  return {std::istream_iterator<int>(codes), {}};
}

TEST(Manual, EachPagesCommandsGiveTheirExitCodes) {
  const struct {
    const char* page;
    std::vector<int> codes;
  } cases[] = {
      {"cli.md", {1, 1, 1, 0, 0, 1, 0, 0, 0, 1}},
      {"history-format.md", {0}},
      {"library.md", {1}},
      {"record.md", {0, 0}},
      {"targets.md", {0, 0, 0, 0}},
  };
  for (const auto& [page, codes] : cases) {
    const Shell shell;
    EXPECT_THAT(follow(shell, page), ElementsAreArray(codes)) << page << ":\n"
                                                              << read_file(shell.folder().path("output"));
  }
}

TEST(Manual, TheFirstGatePassesEqualBuilds) {
  const Shell shell;
  EXPECT_ENDED(
      shell(boost::replace_all_copy(blocks_of("ci.md", "sh").at(0), "--time 60s", "--seed 1 --rounds 12")), 0,
      "baseline");
}

TEST(Manual, TheScenarioFailsAsShownAndItsFixHolds) {
  const Shell shell;
  const auto lua = blocks_of("scenarios.md", "lua");
  shell.folder().write("stock.lua", lua.at(0));
  const std::string shown = blocks_of("scenarios.md", "console").at(0);
  const std::size_t command_end = shown.find('\n');
  EXPECT_ENDED(shell(shown.substr(2, command_end - 2)), 1, shown.substr(command_end + 1));

  shell.folder().write("deduct.lua", lua.at(1));
  shell.folder().write("stock.lua", lua.at(2) + lua[0].substr(lua[0].find("return {")));
  EXPECT_ENDED(shell("redlin explore stock.lua --crashes 1"), 0, "holds for all interleavings");
  const RedisServer server;
  EXPECT_THAT(follow(shell, "scenarios.md", server.url()), ElementsAreArray({0}));
}

}  // namespace
}  // namespace redlin::test
