// What an exploration found, in the terms of the usual reports.
#pragma once

#include <string>

#include "explore/explore.h"
#include "harness/report/report.h"
#include "histories/format/history.h"

namespace redlin::scenario {

// A failure as an anomaly, with its history saved under `out_folder`; a proof as a conclusion that states its
// bounds; anything else as undecided.
Report report_of(TransitionSystem& system, const Exploration& exploration, const ScenarioFile& source,
                 const std::string& out_folder);

// What a proof covers, as in "all interleavings of 2 clients, with no crashes. Each ...".
std::string bounds_of_proof(const TransitionSystem& system);

// With the last operations of `history` as its evidence. They need their line numbers. The failing step is
// the last one of `failing_client` that ended. `source` names the files of scripts, and may be null.
Anomaly anomaly_of(std::string_view kind, std::string sentence, const History& history,
                   std::optional<std::uint32_t> failing_client, const ScenarioFile* source);

// The time that passes along a path.
std::int64_t waits_ms(const EdgePath& path);

// Ends a sentence that may quote the scenario's own words.
std::string with_full_stop(std::string sentence);

}  // namespace redlin::scenario
