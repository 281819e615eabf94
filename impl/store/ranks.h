#pragma once

#include <cstddef>

namespace redlin::impl {

// The positions from `begin` up to, but not including, `end`.
struct Ranks {
  std::size_t begin = 0;
  std::size_t end = 0;
  [[nodiscard]] std::size_t size() const { return end - begin; }
  // The same elements, counted from the other end of a collection of `total`.
  [[nodiscard]] Ranks mirrored(std::size_t total) const { return {total - end, total - begin}; }
};

}  // namespace redlin::impl
