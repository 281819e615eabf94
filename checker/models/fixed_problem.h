// A Problem whose values are few, or bounded by the history's size, and so are never collected.
#pragma once

#include "redlin/problem.h"

namespace redlin::checker::detail {

class FixedProblem : public Problem {
 public:
  explicit FixedProblem(std::span<const Span> spans) : spans_(spans) {}

  [[nodiscard]] std::span<const Span> spans() const final { return spans_; }
  [[nodiscard]] std::size_t value_count() const final { return 0; }
  [[nodiscard]] std::uint64_t value_bytes() const final { return 0; }
  void keep_only(std::span<const ValueId> /*live*/) final {}

 private:
  std::span<const Span> spans_;
};

}  // namespace redlin::checker::detail
