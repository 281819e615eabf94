// Moves commands and programs to other keys.
#pragma once

#include <string_view>

#include "histories/format/program.h"
#include "protocol/command_table.h"

namespace redlin {

// The part of a command's arguments that names channels, or patterns of them.
Args channel_arguments(const CommandSpec& spec, Args args);

// The command with `prefix` before each key and channel that it names.
Command with_key_prefix(const Command& command, std::string_view prefix);

// The same program on other keys. With no prefix of its own, `key_prefix` goes in front of each key that it
// names. Ask requirements_of() about the result, as a script may reach keys that it does not name.
Program with_key_prefix(const Program& program, std::string_view key_prefix);

}  // namespace redlin
