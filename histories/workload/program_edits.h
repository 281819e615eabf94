// Changes to a program, each of which gives a tidy one: no empty pipeline or client, and no gap in its
// phases.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "histories/format/program.h"

namespace redlin::shrinking {

struct CommandPosition {
  std::uint32_t client = 0;
  std::uint32_t pipeline = 0;
  std::uint32_t index = 0;
  auto operator<=>(const CommandPosition&) const = default;
};
using CommandPositions = std::vector<CommandPosition>;

const Command& command_at(const Program& program, CommandPosition place);

// A unit is a transaction from its MULTI to its end, or a command outside one. Sorted by phase, then client.
std::vector<CommandPositions> units_of(const Program& program);

// The same, in the order in which they take effect: a transaction by the phase of its end.
std::vector<CommandPositions> units_by_effect(const Program& program);

CommandPositions joined(std::span<const CommandPositions> groups);

std::uint32_t phase_count(const Program& program);
bool ends_inside_transaction(const std::vector<Pipeline>& pipelines);

Program tidy(Program program);
Program without(Program program, const CommandPositions& places);

// Puts `replacement` in the place of each command that equals `command`, since a pipeline repeats a few.
Program replace_command(Program program, const Command& command, const std::vector<Command>& replacement);
struct Replacement {
  CommandPosition place;
  std::vector<Command> commands;  // At least one.
};
// The commands before each place keep their positions.
Program with_replacements(Program program, std::vector<Replacement> replacements);
// Replaces an argument wherever it stands.
Program replace_argument(Program program, std::string_view argument, std::string_view replacement);

// One of the orders that the program's races allow. Orders 0 and 1 run whole clients in turn, forwards and
// backwards; the others interleave them at random.
Program in_fixed_order(const Program& program, std::uint32_t order);

// Of a program in a fixed order, the units up to that of `place`, whose client then sends `last`.
Program ending_with(const Program& program, CommandPosition place, const std::vector<Command>& last);

// Gives the pipelines of client `from` to client `to`.
Program with_clients_merged(Program program, std::size_t from, std::size_t to);

// These two join programs whose keys have the prefix of the second. This one plays them in turn, with client
// I of the second on the connection of client I + `shift` of the first.
Program after(const Program& first, const Program& second, std::size_t shift);
// Plays `inner` on connections of its own, just before the last phase of `outer`.
Program before_last_phase(const Program& inner, const Program& outer);

// Sends each command by itself, but for those of a race.
Program unpipelined(const Program& program);

// Simpler things to send instead of a command, the simplest first.
std::vector<std::vector<Command>> simpler_than(const Command& command);

}  // namespace redlin::shrinking
