// What a problem can tell of the parts inside a cell's value, such as the elements of a collection. The
// searches treat a value as a whole, which fails where many operations on different parts overlap.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "checker/core/budget.h"
#include "checker/core/schedule.h"
#include "checker/core/successors.h"

namespace redlin::checker {

// Where the witness search got stuck.
struct DeadEnd {
  OperationId due = 0;  // The operation that could not be placed.
  std::int64_t time = 0;
  std::vector<Cell> cells;      // Whose values stood in the way. Each once.
  std::vector<ValueId> values;  // What each of them held.
};

// Two operations that overlap, in the order that later replies show.
struct Precedence {
  OperationId earlier = 0;
  OperationId later = 0;
  bool is_guess = false;  // The replies allow the other order too.
};

// Replaces a violation by one that shows a little sooner. One wrong reply is likely behind both, and the
// later one may be that reply, so it stays in the evidence.
inline void supersede(std::optional<Violation>& known, Violation earlier) {
  if (known) {
    const auto last = known->evidence.end() - (known->evidence.empty() ? 0 : 1);
    earlier.evidence.insert(earlier.evidence.begin(), last, known->evidence.end());
    earlier.evidence.insert(earlier.evidence.begin(), known->culprit);
  }
  known = std::move(earlier);
}

class CellContents {
 public:
  virtual ~CellContents() = default;

  // Whether it can tell anything of this cell.
  virtual bool knows(Cell cell) = 0;

  // A proof that no order explains a reply near the dead end, with a culprit that ends before `before`. Each
  // level of effort allows four times the work.
  virtual std::optional<Violation> refute(const DeadEnd& dead_end, std::int64_t before,
                                          std::uint32_t effort) = 0;

  // The same for any reply, as far as that can be found in about linear time.
  virtual std::optional<Violation> refute_anywhere() = 0;

  // Advice for the witness search, which may be wrong. Its guesses follow `draft`, as far as that goes.
  virtual std::vector<Precedence> precedences(std::span<const Placement> draft) = 0;

  // Advice too: the operation fits this value, but would leave one that cannot lead to some later reply.
  virtual bool contradicts_later_reply(OperationId operation, Cell cell, ValueId value) = 0;

  // The operations that wrote the parts which are likely to be in the way, however long ago.
  virtual std::vector<OperationId> origins_of(const DeadEnd& dead_end) = 0;

  // The value that the cell would hold if overlapping writes had come in the order that this operation needs.
  // An order that relies on it is only a *draft*, which shows what to guess next time.
  virtual ValueId reordered_for(OperationId operation, Cell cell, ValueId value) = 0;
};

}  // namespace redlin::checker
