// Alternatives for a few variables: one row for each combination that is still possible.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/budget.h"
#include "checker/core/frontier_search/back_pointers.h"

namespace redlin::checker {

// The first variables are the clients' ClientProgress, and the cells follow them.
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

  // `keep` sees each row's number in turn, and may read that row.
  template <class Keep>
  void keep_rows(Keep keep) {
    std::size_t kept = 0;
    for (std::uint32_t index = 0; index < height(); ++index) {
      if (!keep(index)) continue;
      if (kept < index) std::ranges::copy(row(index), values.data() + (kept * width()));
      back_pointers[kept++] = back_pointers[index];
    }
    back_pointers.resize(kept);
    values.resize(kept * width());
  }

  // Keeps its buffers.
  void clear() {
    columns.clear();
    values.clear();
    back_pointers.clear();
  }
};

}  // namespace redlin::checker
