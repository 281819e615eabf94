// Whether two failures may be due to one fault. Experiments on a case count only failures that may.
#pragma once

#include <compare>
#include <string>

#include "harness/triage/judge.h"

namespace redlin {

// What went wrong, as a client sees it. Unlike the kind of a wrong reply, it is no guess.
struct Symptom {
  std::string what;   // The command whose reply is wrong, or else the kind of the failure.
  std::string error;  // The letters of that reply, if it is an error. The rest may name a key or a line.
  bool should_be_error = false;
  int wrong_commit = 0;  // 1 for an EXEC that ran but had to abort, and -1 for the reverse.
  auto operator<=>(const Symptom&) const = default;
};
Symptom symptom_of(const FailedRound& failure);
// Equal but for the wording of the error, which may depend on the arguments.
bool is_alike(const Symptom& left, const Symptom& right);

// A dying server may still seem to be up, so a crash may pass for a closed connection.
bool is_same_breakdown(std::string_view kind, std::string_view other);

AnomalyFamily family_of(const FailedRound& failure);

// Whether a simpler program's failure may stand for the original's.
bool is_same_fault(const FailedRound& original, const FailedRound& found);

// Whether another run of the same program, perhaps on another server, went wrong in the same way.
bool is_same_failure(const FailedRound& original, const FailedRound& found);

}  // namespace redlin
