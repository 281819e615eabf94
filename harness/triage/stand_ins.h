// The plain commands that can take a command's place in a case: other writes for a write, other refusals for
// a bad argument, and so on. If the fault shows through them too, the command is not to blame.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "harness/triage/command_effects.h"

namespace redlin {

using StandIn = std::vector<Command>;

// One plain write, read and wait. A case can be rewritten whole in any of them.
struct PlainStyle {
  std::string_view type;
  // In these, K is a key, N a number that no other command has, and T a timeout.
  std::string_view write, read, wait, empty;
};
std::span<const PlainStyle> plain_styles();

// Absent if the command has no role that the style can play, as FLUSHALL or SELECT. `number` is its N.
std::optional<StandIn> plain_stand_in(const CommandEffect& effect, const PlainStyle& style,
                                      std::size_t number);

// Whether a write leaves a key with a value that it had before, or absent.
bool restores_a_value(std::span<const CommandEffect> effects);
// Plain writes that give equal values wherever the commands of `all` did. Absent if it wrote nothing.
std::optional<StandIn> restoring_writes(const CommandEffect& effect, std::span<const CommandEffect> all,
                                        const PlainStyle& style);

// Whether a write leaves a key absent.
bool empties_a_key(std::span<const CommandEffect> effects);
// For such a write, a plain one that takes out all of the key's elements.
std::optional<StandIn> emptying_write(const CommandEffect& effect, const PlainStyle& style);

// Makes one MSET of several SETs, and one MGET of several reads of strings. A race shows more often so.
void join_string_commands(StandIn& stand_in);

// An experiment on one command. It holds if the fault shows with enough of the stand-ins. Two are asked for
// where one might have a like fault of its own.
struct Swap {
  std::vector<StandIn> stand_ins;
  std::size_t needed = 2;
  // The stand-ins are the command's kin. If it holds, they share the fault, and the first gives it its name.
  bool renames = false;
};

// Those that would clear the command come first. `spare_key` is one that the case does not use. A case
// `is_about_reply` unless it breaks a rule of transactions, watches or waits.
std::vector<Swap> swaps_for(const CommandEffect& effect, std::string_view spare_key, bool is_about_reply);

// Plainer commands that take its arguments, as INCRBY for DECRBY, and ZUNION for ZUNIONSTORE.
std::vector<Command> plainer_kin(const Command& command);

// Plain writes that leave the command's keys as it does. Absent if it wrote none, if there are none, or if it
// is one itself.
std::optional<StandIn> rebuilding_writes(const CommandEffect& effect);

// Reads of all that the command wrote. `which` is 0 or 1, and the two share no command.
StandIn observing_reads(const CommandEffect& effect, std::size_t which);

// The plainest command of its role, if it publishes or changes subscriptions.
std::optional<Command> on_one_channel(const CommandEffect& effect, std::string_view channel);

// Whether cases use it to set a key up or to look at it.
bool is_plainest(std::string_view name);

}  // namespace redlin
