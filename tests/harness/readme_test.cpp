#include <gtest/gtest.h>

#include <sstream>
#include <vector>

#include "tests/harness/shell.h"

namespace redlin::test {
namespace {

TEST(Readme, ItsCommandsDoWhatItSays) {
  const Shell shell;
  ASSERT_EQ(shell("mkdir build; ln -s \"$REDLIN\" build/redlin; ln -s '" REDLIN_SOURCE_DIR
                  "/histories' '" REDLIN_SOURCE_DIR "/examples' .")
                .code,
            0);
  std::istringstream readme(read_file(REDLIN_SOURCE_DIR "/README.md"));
  std::vector<int> codes;
  for (std::string line; std::getline(readme, line);) {
    if (line.starts_with("$ ")) line.erase(0, 2);
    if (line.starts_with("build/redlin ")) codes.push_back(shell(line).code);
  }
  // A planted bug, a real Redis, a saved failure, its replay on the correct engine, and a broken scenario.
  EXPECT_EQ(codes, (std::vector{1, 0, 1, 0, 1}));
}

}  // namespace
}  // namespace redlin::test
