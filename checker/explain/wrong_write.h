// A write whose own reply is wrong fits nowhere in any order. If a correct read saw that write and returned
// first, the checker blames the read. This finds the write.
#pragma once

#include <optional>

#include "checker/explain/parsed_history.h"

namespace redlin::explaining {

struct WrongWrite {
  History history;  // With some replies forgotten, which cannot invent a violation.
  RedisViolation failed;
};

// Looks for a write, concurrent with the culprit, whose reply is impossible even if the culprit's is ignored,
// and such that the culprit's reply is possible once the write's is ignored.
std::optional<WrongWrite> find_wrong_write(const ParsedHistory& parsed, OperationIndex culprit,
                                           const CheckOptions& options);

}  // namespace redlin::explaining
