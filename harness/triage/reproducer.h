// Plays variants of a failed round, to find a simpler one that fails in the same way. Each function gives the
// failure of a new run, or nothing if none failed so.
#pragma once

#include <chrono>
#include <optional>
#include <span>

#include "harness/triage/trials.h"

namespace redlin {

// Plays what led up to the wrong reply with one client sending at a time, in a few orders.
std::optional<FailedRound> serialized(Trials& trials, const FailedRound& failure);

// A race among many clients may fail once in thousands of runs. This has only the clients that the
// explanation names send only the commands that it names, many times over.
std::optional<FailedRound> concentrated(Trials& trials, const FailedRound& failure);

// Runs the shrinker. Notes in `failure` if it never failed again.
std::optional<FailedRound> shrunk(Trials& trials, FailedRound& failure, std::chrono::nanoseconds budget);

// Of the rounds that saw a crash or a hang, finds the one that causes it. This breaks the server again.
std::optional<FailedRound> cause_of_server_failure(Trials& trials, std::span<const FailedRound> suspects);

// Whether that function made the server busy to bring this crash about.
bool needs_load(const FailedRound& failure);
// The shrinker's own trials keep the server busy, so it removes load that a fresh server needs.
std::optional<FailedRound> with_whole_load(Trials& trials, FailedRound failure);

// The round without the command that an allowed anomaly names, if it then fails otherwise.
std::optional<FailedRound> failure_behind(Trials& trials, const FailedRound& allowed);

}  // namespace redlin
