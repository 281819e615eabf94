// What checking a history gives. Operations are named by their index in the history.
#pragma once

#include <variant>
#include <vector>

#include "redlin/problem.h"

namespace redlin::checker {

struct Result {
  // Operations that share no key and no pipeline with the others, and so are judged alone.
  struct Part {
    std::vector<OperationId> operations;
    Verdict verdict;  // A violation holds the part's partial linearization.
  };

  Verdict verdict;
  std::vector<Part> parts;

  // Both are false when the search ran out of time or memory, or was cancelled.
  [[nodiscard]] bool linearizable() const { return std::holds_alternative<Linearizable>(verdict); }
  [[nodiscard]] bool violated() const { return std::holds_alternative<Violation>(verdict); }
};

}  // namespace redlin::checker
