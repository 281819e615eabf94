// The files that a subcommand is given, its share of the work, and commands that the user can paste.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace redlin {

// Takes every `count`th round or file, starting at `index`.
struct Shard {
  std::uint64_t index = 0;
  std::uint64_t count = 1;

  // For Report::shards, which counts from 1.
  [[nodiscard]] std::vector<std::string> names() const;
};

// The shard's share of these files, and of those with one of the extensions in these folders and below, in
// the order of their names. "-" is standard input. Throws InputError for a path that holds nothing.
std::vector<std::string> list_inputs(std::span<const std::string> paths,
                                     std::span<const std::string_view> extensions, Shard shard);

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
