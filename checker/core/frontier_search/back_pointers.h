// Records which placements led to each row of a table, so that one whole order can be read back at the end.
//
// Nodes are only appended, each after the nodes that it points to. So ascending node numbers are a valid
// order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/successors.h"

namespace redlin::checker {

using BackPointer = std::uint32_t;

class BackPointers {
 public:
  static constexpr BackPointer start = 0;

  // If an operation is placed twice along one chain, only the later placement counts.
  BackPointer place(BackPointer before, Placement placement) {
    return add(Kind::place, before, placement.operation, placement.successor);
  }
  BackPointer join(BackPointer left, BackPointer right) {
    if (left == start || right == start) return left + right;
    return add(Kind::join, left, right);
  }
  // For a table that is factored into several. Choosing one part() of each factor selects the original row
  // whose index is the sum of their offsets.
  BackPointer split(std::span<const BackPointer> rows);
  BackPointer part(BackPointer split, std::uint32_t offset) { return add(Kind::part, split, offset); }

  void choose(BackPointer node) { chosen_.push_back(node); }

  // The placements that lead to the chosen nodes. It can be called only once.
  std::vector<Placement> read_back(std::size_t operation_count);

  [[nodiscard]] std::uint64_t bytes() const;

 private:
  enum class Kind : std::uint8_t { place, join, split, part };
  struct Node {
    std::uint32_t first = 0;   // The node before; for a split, where its rows start in split_rows_.
    std::uint32_t second = 0;  // The operation, the other node before, or the offset.
    std::uint32_t successor = 0;
    Kind kind = Kind::place;
    bool chosen = false;
  };

  BackPointer add(Kind kind, std::uint32_t first, std::uint32_t second, std::uint32_t successor = 0) {
    nodes_.push_back({first, second, successor, kind, false});
    return static_cast<BackPointer>(nodes_.size() - 1);
  }

  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::vector<BackPointer> split_rows_;
  std::vector<BackPointer> chosen_;
};

}  // namespace redlin::checker
