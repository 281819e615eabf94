// Takes one failed round to its cause: compares it with the baseline, shrinks it, and generalizes it.
#pragma once

#include <chrono>
#include <functional>
#include <span>

#include "harness/triage/comparison.h"
#include "harness/triage/earlier_rounds.h"

namespace redlin {

// Borrows what it refers to.
struct Investigation {
  Trials& here;
  Trials* there = nullptr;  // On the build to compare with, if there is one.
  const EarlierRounds& earlier;
  std::chrono::nanoseconds budget;  // For shrinking. With none, a round keeps its program and its first name.
  std::chrono::nanoseconds
      new_fault_budget;  // In its place, once the other build is known to lack the fault.
  // Asked about a case that both builds have, which needs a good name only for the report.
  std::function<bool()> wants_known_named;
  // Asked about a finished case. A restart takes time, and shows whether an earlier round is part of the
  // cause.
  std::function<bool(const FailedRound&)> wants_fresh_server;

  // The best case found, which may be the round itself. It has no file. Throws ServerBroke.
  [[nodiscard]] FailedRound cause_of(FailedRound failure) const;

 private:
  [[nodiscard]] FailedRound compared_and_minimal(FailedRound failure) const;
  void try_after_same_rounds(FailedRound& failure) const;
  [[nodiscard]] FailedRound minimal(FailedRound failure) const;
  [[nodiscard]] FailedRound with_earlier_round(FailedRound failure) const;
  [[nodiscard]] bool may_repeat(const FailedRound& failure) const;
};

// Notes the comparison in the failure.
void note_comparison(const Comparison& comparison, FailedRound& failure);

}  // namespace redlin
