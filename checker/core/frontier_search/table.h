// Alternatives for a few variables: one row for each combination that is still possible.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/budget.h"
#include "checker/core/frontier_search/back_pointers.h"

namespace redlin::checker {

// A variable of a configuration: first one ClientProgress for each client, then one value for each cell.
using Variable = std::uint32_t;

// A row's hash is the sum of these, so that it can be updated, and taken of any subset of the columns.
constexpr std::uint64_t hash_of(Variable variable, std::uint32_t value) {
  auto bits = ((std::uint64_t{variable} << 32U) | value) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 32U)) * 0xD6E8FEB86659FD93U;
  return bits ^ (bits >> 32U);
}

struct Table {
  std::vector<Variable> columns;
  std::vector<std::uint32_t> values;       // Row after row. No two rows are equal.
  std::vector<BackPointer> back_pointers;  // One for each row.

  [[nodiscard]] std::uint32_t height() const { return static_cast<std::uint32_t>(back_pointers.size()); }
  [[nodiscard]] std::size_t width() const { return columns.size(); }
  [[nodiscard]] std::span<const std::uint32_t> row(std::size_t index) const {
    return {values.data() + (index * width()), width()};
  }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_of(values) + bytes_of(back_pointers); }

  // Keeps its buffers.
  void clear() {
    columns.clear();
    values.clear();
    back_pointers.clear();
  }
};

}  // namespace redlin::checker
