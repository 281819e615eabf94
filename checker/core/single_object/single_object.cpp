#include "checker/core/single_object/single_object.h"

#include "checker/core/shared_deadline.h"

namespace redlin::checker::detail {

Verdict search_single_object(Problem& problem, const Options& options, const Hints& hints) {
  if (!hints.reads_from.empty() && refuted(problem, hints.reads_from)) return Violation{};
  const SharedDeadline deadline(options);
  const auto depth_first = [&](Problem& same, const Schedule& schedule, Budget& budget) {
    return search_depth_first(same, schedule, budget, hints);
  };
  Verdict verdict = search_with(depth_first, problem, options);
  if (!std::holds_alternative<Undecided>(verdict) || deadline.rest().time.count() == 0) return verdict;
  // It ran out of memory, say, where the general search keeps less.
  problem.keep_only({});
  return search(problem, deadline.rest());
}

}  // namespace redlin::checker::detail
