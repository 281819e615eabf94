#include "checker/core/single_object/single_object.h"

#include "checker/core/shared_deadline.h"

namespace redlin::checker::detail {

Verdict search_single_object(Problem& problem, const Options& options, const Hints& hints) {
  if (!hints.reads_from.empty() && refuted(problem, hints.reads_from)) return Violation{};
  using Clock = std::chrono::steady_clock;
  const SharedDeadline deadline(options);
  const auto depth_first = [&](Problem& same, const Schedule& schedule, Budget& budget) {
    return search_depth_first(same, schedule, budget, hints);
  };
  // A search that gave up before its turn was over would do no better with more time.
  bool hopeful[] = {true, true};
  auto turn = std::chrono::nanoseconds(std::chrono::milliseconds(20) +
                                       std::ssize(problem.spans()) * std::chrono::microseconds(5));
  Verdict verdict;
  for (std::size_t side = 0; hopeful[0] || hopeful[1]; side = 1 - side) {
    if (!hopeful[side]) continue;
    const auto share = hopeful[1 - side] ? deadline.rest(turn) : deadline.rest();
    const auto start = Clock::now();
    verdict = side == 0 ? search_with(depth_first, problem, share) : search(problem, share);
    if (!std::holds_alternative<Undecided>(verdict) || deadline.rest().time.count() == 0) break;
    hopeful[side] = Clock::now() - start >= share.time;
    problem.keep_only({});
    if (side == 1) turn *= 3;
  }
  return verdict;
}

}  // namespace redlin::checker::detail
