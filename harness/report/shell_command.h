// Commands that the user can paste into a shell.
#pragma once

#include <string>
#include <string_view>

namespace redlin {

// The text as one word of a POSIX shell.
std::string shell_word(std::string_view text);

// These stand for the user's server, inside double quotes. If a variable is not set, the shell says so and
// stops.
inline constexpr std::string_view url_variable = "${REDIS_URL:?set it to the URL of your server}";
inline constexpr std::string_view spawn_variable =
    "${REDIS_SPAWN:?set it to a command that starts your server}";

struct ReplayCommand {
  std::string program = "redlin";
  std::string arguments;  // They follow the file, as " --bug torn-exec" would.

  [[nodiscard]] std::string of(std::string_view path) const {
    return program + " replay " + shell_word(path) + arguments;
  }
};

}  // namespace redlin
