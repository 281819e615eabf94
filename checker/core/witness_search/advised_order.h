// For each operation, the overlapping ones that later replies put before it. See Precedence.
#pragma once

#include <cstdint>
#include <numeric>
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
  AdvisedOrder(std::span<const Precedence> precedences, std::size_t operation_count)
      : starts_(precedences.empty() ? 0 : operation_count + 1),
        predecessors_(precedences.size()),
        doubts_(starts_.size()) {
    for (const auto& precedence : precedences) ++starts_[precedence.later];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (const auto& [earlier, later, is_guess] : precedences)
      predecessors_[--starts_[later]] = {earlier, is_guess};
  }

  [[nodiscard]] bool empty() const { return predecessors_.empty(); }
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
};

}  // namespace redlin::checker
