// Runs scenarios through the command line.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

#include "tests/support/shell.h"

namespace redlin::test {

struct ScenarioCase {
  std::string scenario;
  int code;
  std::string_view text;
  std::string_view options;
};

class Scenarios : public testing::Test {
 protected:
  Ended explore(std::string_view text, std::string_view options = "") {
    shell.folder().write("s.lua", text);
    return shell(fmt::format("redlin explore s.lua --json {}", options));
  }
  Ended run(std::string_view text, const std::string& target) {
    shell.folder().write("s.lua", text);
    return shell("redlin run --scenario s.lua --json --seed 1 --rounds 10 --target " + target);
  }
  void expect_verdicts(const std::vector<ScenarioCase>& cases) {
    for (const auto& [scenario, code, text, options] : cases) {
      SCOPED_TRACE(scenario);
      EXPECT_ENDED(explore(scenario, options), code, text);
    }
  }

  Shell shell;
};

// The first client is on line 2, the second on line 3, and the other fields on line 4.
inline std::string with_clients(std::string_view first, std::string_view second = "",
                                std::string_view fields = "") {
  return fmt::format("return {{\n clients = {{ function() {} end,\n function() {} end }},\n {} }}", first,
                     second, fields);
}

}  // namespace redlin::test
