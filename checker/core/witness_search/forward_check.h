// Tells whether an operation can be the next on a cell, by trying to order that cell's next few dozen
// operations with all other cells ignored. It is advice for the witness search, and may be wrong either way.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "checker/core/step_cache.h"
#include "checker/core/witness_search/advised_order.h"
#include "checker/core/witness_search/order_prefix.h"
#include "checker/core/witness_search/ordering_heuristic.h"

namespace redlin::checker {

class ForwardCheck {
 public:
  ForwardCheck(const Problem& problem, const Schedule& schedule, const OrderPrefix& path,
               const OrderingHeuristic& heuristic, const AdvisedOrder& advice, StepCache& steps)
      : problem_(problem),
        schedule_(schedule),
        path_(path),
        heuristic_(heuristic),
        advice_(advice),
        steps_(steps) {}

  bool may_go_next(OperationId operation, Cell cell);

  // Operations that end at this time or later need not fit.
  void look_no_further_than(std::int64_t time) {
    limit_ = time;
    forget();
  }
  // Call when the path has become shorter.
  void went_back();
  // Call when values are renumbered.
  void forget() {
    for (auto& [cell, scope] : scopes_) scope.entries.clear();
  }
  [[nodiscard]] std::uint64_t tries() const { return tries_; }

 private:
  using Operations = std::uint64_t;  // One bit for each operation of a scope.
  struct Entry {
    OperationId operation = 0;
    bool eager = false;
    bool changes = false;
    Operations before = 0;
    std::int64_t time = 0;
  };
  // The operations that are checked for one cell: its open ones, and the next few to be called.
  struct Scope {
    Cell cell = 0;
    std::vector<Entry> entries;  // The likeliest to come first stand first.
    Operations required = 0;     // No operation outside the scope can come before these.
    Operations lost = 0;
    std::size_t built_at = 0;  // The length of the order when it was built.
    std::int64_t stale_at = 0;
    boost::unordered_flat_map<std::pair<ValueId, Operations>, bool> verdicts;
  };

  void rebuild(Scope& scope);
  void order_entries(Scope& scope, std::int64_t horizon);
  bool can_finish(Scope& scope, ValueId value, Operations done);
  // Nothing when the operation does not fit at all.
  std::optional<bool> can_finish_after(Scope& scope, ValueId value, Operations done, std::size_t index);
  CellStep guess_step(OperationId operation, Cell cell, ValueId value);

  const Problem& problem_;
  const Schedule& schedule_;
  const OrderPrefix& path_;
  const OrderingHeuristic& heuristic_;
  const AdvisedOrder& advice_;
  StepCache& steps_;
  std::int64_t limit_ = never;
  boost::unordered_flat_map<Cell, Scope> scopes_;
  std::uint64_t tries_ = 0;
  std::uint64_t tries_max_ = 0;
};

}  // namespace redlin::checker
