// The report's entries, one for each cause, and their files. Not thread-safe.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "harness/triage/judge.h"

namespace redlin {

class Findings {
 public:
  // Borrows its arguments. With no folder, nothing is saved.
  Findings(std::uint64_t seed, const CheckOptions& check, const AllowList& allow, const std::string* folder,
           const ReplayCommand& replay_command)
      : seed_(seed), check_(check), allow_(allow), folder_(folder), replay_command_(replay_command) {}

  // Saves a round as it was found, so that it survives whatever happens to the run.
  void save_round(FailedRound& round);
  // Lists `cause`, whose file takes the place of the round's. The entry keeps the better of two examples.
  void list(FailedRound cause, const FailedRound& round);
  // Adds failures that were not investigated, and the commands that they were first named by.
  void count(const Cause& cause, std::uint64_t failures, std::span<const std::string> commands);
  void add_undecided(const History& history, const std::string& reason,
                     const std::optional<StuckPoint>& stuck = {});

  [[nodiscard]] const Report& report() const { return report_; }
  Report take_report();

 private:
  void fold_unexplained();

  std::uint64_t seed_;
  const CheckOptions& check_;
  const AllowList& allow_;
  const std::string* folder_;
  const ReplayCommand& replay_command_;
  Report report_;
  unsigned undecided_saved_ = 0;
};

}  // namespace redlin
