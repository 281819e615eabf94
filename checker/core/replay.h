// Runs an order through the model, step by step and with no cache, so that no fault in a search can make a
// bad history pass.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "checker/core/budget.h"
#include "checker/core/schedule.h"
#include "checker/core/successors.h"

namespace redlin::checker {

struct SearchResult {
  std::vector<Placement> order;        // Of everything, or of all that returned before the culprit.
  std::optional<OperationId> culprit;  // Absent when the history is linearizable.
};

// A shorter history is replayed in less time than a thread takes to start.
inline constexpr std::size_t replayed_alongside_from = 8000;

class WitnessReplay {
 public:
  WitnessReplay(Problem& problem, const Schedule& schedule, const Budget& budget);
  WitnessReplay(const WitnessReplay&) = delete;
  WitnessReplay& operator=(const WitnessReplay&) = delete;
  ~WitnessReplay();

  // Replays the beginning of an order on another thread. Each call extends the last one's order. Nothing else
  // may use the problem until finish() or the destructor.
  void start_on(std::span<const Placement> beginning);

  // The state that the order leads to, if it keeps to real time and to each client's order, gives every
  // recorded reply and, with no culprit, holds every answered operation. It may throw GiveUp.
  std::optional<State> finish(const SearchResult& result);

 private:
  class Runner;
  class Follower;

  Problem& problem_;
  const Schedule& schedule_;
  const Budget& budget_;
  std::unique_ptr<Follower> follower_;
};

// Undecided if the order does not replay.
Verdict verdict_after_replay(const SearchResult& result, WitnessReplay& replay);

}  // namespace redlin::checker
