// Commands with odd arguments: far more errors, edge values and stray options than a workload would send.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "protocol/command.h"

namespace redlin::test {

// They work on the keys a, b and c. None waits, or gives a key a deadline that falls during a test.
class OddCommands {
 public:
  explicit OddCommands(std::uint32_t seed) : random_(seed) {}

  Command next();
  // The same two, for hashes whose fields expire within milliseconds.
  std::vector<Command> setup_fields();
  Command next_on_fields();
  // Commands that give the three keys values of random types.
  std::vector<Command> setup();
  bool one_in(std::size_t count) { return random_() % count == 0; }

 private:
  std::string any_of(const std::string& words, char separator = ' ');
  std::vector<std::string> expand(const std::string& form);
  void garble(std::vector<std::string>& args);

  std::mt19937 random_;
};

// The words of a line, where "" is an empty one.
std::vector<std::string> words_of(const std::string& line, char separator = ' ');

}  // namespace redlin::test
