// For each operation, the overlapping ones that later replies put before it. See Precedence.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/cell_contents.h"

namespace redlin::checker {

// What the search ignores of the advice on one operation, after a dead end near it.
enum class Doubt : std::uint8_t { none, guesses, everything };

class AdvisedOrder {
 public:
  struct Predecessor {
    OperationId operation : 31 = 0;
    bool is_guess : 1 = false;
  };

  AdvisedOrder() = default;
  AdvisedOrder(std::span<const Precedence> precedences, const Problem& problem);

  [[nodiscard]] bool empty() const { return predecessors_.empty(); }
  [[nodiscard]] bool concerns(Cell cell) const { return cell < cells_.size() && cells_[cell]; }
  [[nodiscard]] std::span<const Predecessor> before(OperationId operation) const {
    if (empty() || doubts_[operation] == Doubt::everything) return {};
    return {predecessors_.data() + starts_[operation], predecessors_.data() + starts_[operation + 1]};
  }

  // Unless it is empty.
  Doubt& doubt(OperationId operation) { return doubts_[operation]; }
  [[nodiscard]] bool is_binding(Predecessor earlier, OperationId later) const {
    return !earlier.is_guess || doubts_[later] == Doubt::none;
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<Predecessor> predecessors_;
  std::vector<Doubt> doubts_;
  std::vector<bool> cells_;  // Those that an advised operation uses.
};

}  // namespace redlin::checker
