// Holds the smallest failing program so far, and decides by running whether a candidate may replace it.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "harness/triage/shrink.h"
#include "histories/workload/requirements.h"

namespace redlin::shrinking {

class CandidateRunner {
 public:
  // Runs the program to learn how often it fails.
  CandidateRunner(const Program& failing, const Reproduces& reproduces, const ShrinkOptions& options);

  // Changes with each attempt that succeeds.
  [[nodiscard]] const Program& best() const { return best_; }
  [[nodiscard]] bool races() const { return best_needs_.races; }
  [[nodiscard]] std::uint32_t successes() const { return successes_; }
  // Once true, attempts fail without running.
  [[nodiscard]] bool is_over() const;

  // A candidate must fail often enough that a replay will see it too, not just once by luck.
  bool attempt(Program candidate);

  Shrunk finish() &&;

 private:
  using Clock = std::chrono::steady_clock;
  struct RunCounts {
    std::uint32_t runs = 0;
    std::uint32_t failures = 0;
  };

  // Runs the program until it has failed `failures_wanted` times. Gives up once it has failed less often than
  // once in `patience` runs.
  RunCounts run(const Program& program, std::uint32_t failures_wanted, std::uint32_t patience,
                Clock::time_point until);
  [[nodiscard]] bool is_safe(const Requirements& requirements) const;

  const Reproduces& reproduces_;
  const ShrinkOptions& options_;
  Clock::time_point deadline_;
  Clock::time_point search_deadline_;  // Leaves time to run the result once more.

  Program best_;
  Requirements best_needs_;
  Requirements original_needs_;
  Program latest_failure_;
  std::vector<Program> rejected_;
  bool reproduced_ = false;
  bool always_fails_ = false;
  std::uint32_t patience_ = 1;  // How many runs a candidate gets for each failure.
  std::uint32_t runs_ = 0;
  std::uint32_t race_runs_ = 0;
  std::uint32_t successes_ = 0;
};

}  // namespace redlin::shrinking
