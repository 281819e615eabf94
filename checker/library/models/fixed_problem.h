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

 protected:
  // Footprints for a problem of one cell.
  static Footprint reading() { return {.accesses = {&read, 1}, .eager = true}; }
  static Footprint writing() { return {.accesses = {&write, 1}}; }
  static Footprint overwriting() { return {.accesses = {&overwrite, 1}}; }

 private:
  static constexpr auto read = Access::read(0);
  static constexpr auto write = Access::write(0);
  static constexpr auto overwrite = Access::overwrite(0);

  std::span<const Span> spans_;
};

}  // namespace redlin::checker::detail
