// Tells whether an operation can be the next on a cell, by trying to order that cell's next few dozen
// operations with all other cells ignored. Later replies often settle at once what the sweep would carry as a
// doubt.
//
// It errs only towards "yes", so the sweep stays complete.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "checker/search/frontier.h"
#include "checker/search/step_cache.h"
#include "checker/search/window.h"

namespace redlin::checker {

class Lookahead {
 public:
  // It asks nothing of operations that end at `limit` or later.
  Lookahead(const Problem& problem, const Schedule& schedule, const Window& window, StepCache& steps,
            std::int64_t limit);

  // `round` changes whenever the row does.
  bool may_go_next(OperationId operation, Cell cell, Frontier& frontier, RowId row, std::uint64_t round);

  // Whether no other operation can be. Ask only after may_go_next(), in the same round.
  bool must_go_next(OperationId operation, Cell cell, std::uint64_t round);

  // Call when values are renumbered.
  void forget() { ++era_; }

 private:
  using Operations = std::uint64_t;  // One bit for each operation of a scope.
  struct State {
    ValueId value = 0;
    Operations done = 0;
    Operations optional = 0;  // May count as done.
  };
  struct Entry {
    OperationId operation = 0;
    Operations before = 0;
    bool eager = false;
    bool changes = false;
  };
  // A cell's open operations, and some that are called next.
  struct Scope {
    Cell cell = 0;
    std::vector<Entry> entries;  // By end.
    Operations required = 0;     // No operation outside the scope can come before these.
    std::int64_t stale_at = 0;
    std::uint64_t era = 0;
    boost::unordered_flat_map<std::tuple<ValueId, Operations, Operations>, bool> verdicts;
    std::uint64_t round = 0;  // That `now` was read in.
    State now;
  };

  void rebuild(Scope& scope);
  void read_row(Scope& scope, Frontier& frontier, RowId row) const;
  bool can_finish(Scope& scope, const State& state);
  // Nothing when the operation does not fit at all.
  std::optional<bool> can_finish_after(Scope& scope, const State& state, std::size_t index);

  const Problem& problem_;
  const Schedule& schedule_;
  const Window& window_;
  StepCache& steps_;
  std::int64_t limit_;
  std::vector<std::vector<OperationId>> by_cell_;  // Each by call.
  std::vector<OperationId> everywhere_;
  boost::unordered_flat_map<Cell, Scope> scopes_;
  std::uint64_t era_ = 1;
  int tries_left_ = 0;
};

}  // namespace redlin::checker
