// Which of the strings and scores in a key a command depends on, and where it stores an argument. Names of
// fields and members, sizes and deadlines are not among them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/command_table.h"

namespace redlin {

struct ValueScope {
  bool is_whole = false;
  std::vector<std::string> fields;  // Of a hash.

  [[nodiscard]] bool empty() const { return !is_whole && fields.empty(); }
  [[nodiscard]] bool meets(const ValueScope& other) const;
  void add(const ValueScope& other);
  bool operator==(const ValueScope&) const = default;
};

// A command, with nothing in place of each word that is not known.
using KnownWords = std::vector<std::optional<std::string_view>>;

// All that can affect the command's reply, or what it does to any key.
ValueScope values_seen_by(const CommandSpec& spec, const KnownWords& words);

// Where the command stores this word, if it does nothing else with it. A score must be a number.
ValueScope place_of_word(const CommandSpec& spec, const KnownWords& words, std::size_t position);

}  // namespace redlin
