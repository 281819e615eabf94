// The pieces that rounds are made of. Each adds its phases to the round, and leaves every connection as it
// found it: on the first database, outside MULTI, and with no watch or subscription.
#pragma once

#include "histories/workload/round_builder.h"

namespace redlin::workload {

// Sequential patterns: one client sends at a time, so each has one right outcome, but for random replies.
void command_against_watcher(RoundBuilder& round);
void life_of_a_watch(RoundBuilder& round);
void stray_control_commands(RoundBuilder& round);
void transaction_with_errors(RoundBuilder& round);
void command_between_reads(RoundBuilder& round);
void command_on_wrong_type(RoundBuilder& round);
void commands_in_turn(RoundBuilder& round);
void two_databases(RoundBuilder& round);
void commands_on_large_values(RoundBuilder& round);
void many_watched_keys(RoundBuilder& round);
void side_command_in_transaction(RoundBuilder& round);
void subscriber_against_publisher(RoundBuilder& round);

// Sequential patterns that need Lua.
void script_between_reads(RoundBuilder& round);
void script_cache(RoundBuilder& round);

// Sequential patterns that wait.
void deadline_against_watcher(RoundBuilder& round);
void deadline_against_command(RoundBuilder& round);
void deadline_inside_atomic_step(RoundBuilder& round);
void blocked_pop(RoundBuilder& round);
void woken_pop(RoundBuilder& round);
void waiters_in_turn(RoundBuilder& round);
void reader_loses_its_group(RoundBuilder& round);
void departed_waiter(RoundBuilder& round);
void claim_by_idle_time(RoundBuilder& round);

// Sequential patterns that need the server to themselves.
void whole_database_command(RoundBuilder& round);
void flushed_script_cache(RoundBuilder& round);
void function_library(RoundBuilder& round);

// Races of many clients on a few hot keys.
void mixed_race(RoundBuilder& round);
void watch_race(RoundBuilder& round);
void transaction_race(RoundBuilder& round);
void script_race(RoundBuilder& round);
void queue_race(RoundBuilder& round);
void consumer_group_race(RoundBuilder& round);
void publish_race(RoundBuilder& round);
void bank_race(RoundBuilder& round);
void stock_race(RoundBuilder& round);
void long_transaction(RoundBuilder& round);

// Two clients send long pipelines: one keeps changing two keys, while the other reads or writes them.
void command_pair_race(RoundBuilder& round);
void two_key_pair_race(RoundBuilder& round);
void transaction_pair_race(RoundBuilder& round);
void script_pair_race(RoundBuilder& round);
void watch_pair_race(RoundBuilder& round);

// Shared by the sequential patterns.

inline constexpr std::uint32_t watcher = 0;
inline constexpr std::uint32_t other_client = 1;

// A script cannot run these, or its reply would have more than one right form.
inline constexpr Form::Traits unfit_for_pass_through = Form::free_reply | Form::script | Form::blocks;

// Sends the command alone, in a transaction, or from a script.
Commands wrap_at_random(RoundBuilder& round, const Form& form, const Command& command);
Command pass_through(RoundBuilder& round, Command command);
// Now and then, gives a key of the latest generated command a value of the wrong type.
void maybe_give_wrong_type(RoundBuilder& round);
// A short transaction whose EXEC shows whether a watched key has changed.
Commands watch_probe(RoundBuilder& round);

}  // namespace redlin::workload
