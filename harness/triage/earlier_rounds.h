// A fault may need what another round left in the server or on a connection. This keeps the latest rounds,
// finds the one that a case needs, and joins the two into one case.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "harness/triage/trials.h"

namespace redlin {

// Safe to use from several threads at once.
class EarlierRounds {
 public:
  void add(Program program);
  // Oldest first.
  [[nodiscard]] std::vector<Program> all() const;

 private:
  mutable std::mutex mutex_;
  std::deque<Program> programs_;
};

struct EarlierRoundSearch {
  std::optional<FailedRound> joined;  // The failure of one program that holds both rounds.
  std::size_t rounds_tried = 0;
  bool came_back = false;  // After those rounds, though perhaps with no one of them.
};

// `failure` is a case that does not fail alone.
EarlierRoundSearch find_earlier_round(Trials& trials, const FailedRound& failure,
                                      const std::vector<Program>& earlier, std::chrono::nanoseconds budget);

// Whether another server fails as this case did, once it has been through the same rounds.
bool fails_after_same_rounds(Trials& other, const FailedRound& failure, const std::vector<Program>& earlier,
                             std::chrono::nanoseconds budget);

}  // namespace redlin
