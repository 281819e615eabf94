// Replies that mean the right thing in the wrong form. A server that does this in every round would hide its
// graver faults behind it, since a history fails at its first wrong reply.
#pragma once

#include <optional>

#include "checker/explain/explain.h"

namespace redlin::explaining {

// The same operations, with the shapes of nulls left open and with WRONGTYPE as the code of an error that
// only mentions it. Nothing if that changes no reply.
std::optional<History> with_forms_normalized(const History& history);

// For a history that passes once its forms are normalized. Gives nothing unless some form would be wrong
// whatever the keys held.
std::optional<Explanation> explain_form(const History& history, OperationIndex culprit);

}  // namespace redlin::explaining
