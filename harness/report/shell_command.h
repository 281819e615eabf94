// Commands that the user can paste into a shell.
#pragma once

#include <string>
#include <string_view>

namespace redlin {

// The text as one word of a POSIX shell.
std::string shell_word(std::string_view text);

struct ReplayCommand {
  std::string program = "redlin";
  std::string arguments;  // They follow the file, as " --bug torn-exec" would.

  [[nodiscard]] std::string of(std::string_view path) const {
    return program + " replay " + shell_word(path) + arguments;
  }
};

}  // namespace redlin
