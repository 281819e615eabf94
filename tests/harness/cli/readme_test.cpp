#include <gtest/gtest.h>

#include <sstream>
#include <vector>

#include "tests/support/shell.h"

namespace redlin::test {
namespace {

TEST(Readme, ItsCommandsDoWhatItSays) {
  const Shell shell;
  ASSERT_EQ(shell("mkdir build; ln -s \"$REDLIN\" build/redlin; ln -s '" REDLIN_SOURCE_DIR
                  "/histories' .; cp -r '" REDLIN_SOURCE_DIR "/examples' .")
                .code,
            0);
  std::istringstream readme(read_file(REDLIN_SOURCE_DIR "/README.md"));
  std::vector<int> codes;
  std::string printed;  // By the command whose output is being shown.
  std::string preamble;
  for (std::string line; std::getline(readme, line);) {
    const bool shows_output = line.starts_with("$ ");
    if (line.starts_with("$ PATH=")) {
      // Debian's Python has the client library.
      preamble = "PATH=/usr/bin:$PATH; " + line.substr(2) + "; ";
    } else if (shows_output || line.starts_with("build/redlin ")) {
      const Ended ended = shell(preamble + line.substr(shows_output ? 2 : 0));
      codes.push_back(ended.code);
      printed = shows_output ? ended.output : "";
    } else if (line == "```") {
      printed.clear();
      preamble.clear();
    } else if (!printed.empty()) {
      EXPECT_NE(printed.find(line + '\n'), std::string::npos) << line << "\nis not in:\n" << printed;
    }
  }
  // A broken program, a saved anomaly, a real Redis, a planted bug, its replay on the correct engine, and a
  // broken scenario.
  EXPECT_EQ(codes, (std::vector{1, 1, 0, 1, 0, 1}));
}

}  // namespace
}  // namespace redlin::test
