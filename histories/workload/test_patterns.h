// The pieces that rounds are made of. Each adds its phases to the round, and leaves every connection as it
// found it: on the first database, outside MULTI and watching nothing.
#pragma once

#include "histories/workload/round_builder.h"

namespace redlin::workload {

// Scripted orders: one client sends at a time, so each has one right outcome, give or take free choices.
void command_against_watcher(Round& round);
void life_of_a_watch(Round& round);
void stray_control_commands(Round& round);
void transaction_with_errors(Round& round);
void command_between_reads(Round& round);
void command_on_wrong_type(Round& round);
void commands_in_turn(Round& round);
void two_databases(Round& round);
void commands_on_large_values(Round& round);

// Scripted orders that need Lua.
void script_between_reads(Round& round);
void script_cache(Round& round);

// Scripted orders that wait.
void deadline_against_watcher(Round& round);
void deadline_against_command(Round& round);
void deadline_inside_atomic_step(Round& round);
void blocked_pop(Round& round);
void woken_pop(Round& round);

// Scripted orders that need the server to themselves.
void whole_database_command(Round& round);
void flushed_script_cache(Round& round);
void function_library(Round& round);

// Free races of many clients on a few hot keys.
void mixed_race(Round& round);
void watch_race(Round& round);
void transaction_race(Round& round);
void script_race(Round& round);
void bank_race(Round& round);
void stock_race(Round& round);
void long_transaction(Round& round);

// Two clients fire deep bursts: one of a writer that keeps changing two keys, one of a reader or a writer.
void command_duel(Round& round);
void two_key_duel(Round& round);
void transaction_duel(Round& round);
void script_duel(Round& round);
void watch_duel(Round& round);

// Shared by the scripted orders.

inline constexpr std::uint32_t watcher = 0;
inline constexpr std::uint32_t rival = 1;

// Lua cannot pass such a command's reply on in any one right form.
inline constexpr Form::Traits unfit_for_relay = Form::free_reply | Form::script | Form::blocks;

// The ways to have a command run: alone, in a transaction, or from a script.
Commands deliver(Round& round, const Form& form, const Command& command);
Command relay(Round& round, Command command);
// Now and then, gives a key of the latest composed command a value of the wrong type.
void maybe_mistype(Round& round);
// A short transaction whose EXEC shows whether a watch has tripped.
Commands test_of_watch(Round& round);

}  // namespace redlin::workload
