// A write whose own reply is wrong has no place in any order, so a reply that saw it fails first, innocently.
#pragma once

#include <optional>

#include "checker/explain/parsed_history.h"

namespace redlin::explaining {

struct WrongWrite {
  History history;  // With some replies forgotten, which cannot invent a violation.
  Failed failed;
};

// A write in flight that is wrong without the culprit's reply, and without whose reply the culprit is right.
std::optional<WrongWrite> find_wrong_write(const ParsedHistory& parsed, OperationIndex culprit,
                                           const CheckOptions& options);

}  // namespace redlin::explaining
