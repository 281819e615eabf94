// The projection of a problem onto one cell and one stretch of time, as a problem of its own. See
// projection.h.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/searches.h"

namespace redlin::checker {

class CellProblem final : public Problem {
 public:
  struct Part {
    Cell cell = 0;
    std::vector<OperationId> operations;  // In order. All that may touch the cell from `from` to `to`.
    std::int64_t from = 0;                // The least int64 for the start of the history.
    std::int64_t to = 0;
  };

  // `held` are values that the caller still needs, so keep_only() must not drop them.
  CellProblem(Problem& whole, const Schedule& schedule, Part part, std::span<const ValueId> held);

  [[nodiscard]] std::span<const Span> spans() const override { return spans_; }
  [[nodiscard]] Footprint footprint(OperationId id) const override {
    return {{&steps_[id].access, 1}, false, steps_[id].eager};
  }
  void step(OperationId id, Cells& cells) override;
  [[nodiscard]] std::size_t value_count() const override { return whole_.value_count(); }
  [[nodiscard]] std::uint64_t value_bytes() const override { return whole_.value_bytes(); }
  void keep_only(std::span<const ValueId> live) override;

  // Its state is empty if the cell's value is unknown.
  [[nodiscard]] Violation in_whole(const SearchResult& result, ValueId value) const;

 private:
  struct Step {
    Access access;
    bool eager = false;
    bool alone = false;        // It touches no other cell.
    bool may_be_past = false;  // It may have taken effect before the stretch.
    bool everything = false;
  };
  static constexpr ValueId unknown = ~ValueId{0};

  // Fills values_ with the values that may follow, numbered as in the whole problem.
  void find_successors(OperationId id, ValueId value);
  bool step_alone(OperationId operation, ValueId value);

  Problem& whole_;
  Part part_;
  std::span<const ValueId> held_;
  ValueId offset_;  // Added to the whole problem's value numbers. It is 1 if the stretch starts unknown, so
                    // that `unknown` becomes 0.
  std::vector<Span> spans_;
  std::vector<Step> steps_;
  Successors successors_;
  std::vector<ValueId> values_;
};

}  // namespace redlin::checker
