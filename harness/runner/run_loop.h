// The main loop of `redlin run`. In come a Target and a source of rounds, and out goes a Report. It plays
// rounds until the time is up, judges each, and hands the failures to harness/triage.
//
// The rest of harness/runner does the same for `check` and `replay`. The folder reads and saves histories,
// and reaches a server only through a Target. It prints nothing but a progress line.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "harness/report/allow.h"
#include "harness/report/report.h"
#include "harness/report/shell_command.h"
#include "harness/runner/input_list.h"
#include "harness/targets/target.h"
#include "harness/triage/judge.h"

namespace redlin {

struct RunOptions {
  std::uint64_t seed = 0;
  std::chrono::nanoseconds time = std::chrono::seconds(10);
  std::optional<std::uint64_t> rounds;  // Play no round of this number or above.
  Shard shard;
  bool keep_going = false;
  AllowList allow;
  CheckOptions check;
  std::chrono::milliseconds shrink_budget{10'000};
  std::chrono::milliseconds patience = TargetOptions().patience;
  std::string out_folder;
  ReplayCommand replay_command;
};

// A round that is ready to be played.
struct PlannedRound {
  bool alone = false;                 // It needs the server to itself.
  bool waits = false;                 // It spends most of its time in pauses.
  std::function<RoundResult()> play;  // Called at most once.
};

// Where rounds come from. Its functions are called from several threads at once.
struct RoundSource {
  // `seed` is for Round::seed, and follows from the run's seed and the round's number.
  std::function<PlannedRound(std::uint64_t number, std::uint64_t seed)> plan;
  // Optional. Told the commands involved each time that a program meets an anomaly.
  std::function<void(const Program& program, std::span<const std::string> commands)> met_anomaly;
  // Optional. Told the commands that have been shown to crash or hang the server.
  std::function<void(std::span<const std::string> commands)> broke_server;
};

// Saves each distinct anomaly's history as soon as it is found, and shrinks it if it has a program. With a
// `baseline`, which needs rounds that have programs, only what that does not have too fails the run. Fills in
// all of the report but `mode` and `rerun`. An exception from the source or the target ends the run, and is
// rethrown unless an anomaly was found.
Report run_rounds(Target& target, const RoundSource& source, const RunOptions& options,
                  Target* baseline = nullptr);

}  // namespace redlin
