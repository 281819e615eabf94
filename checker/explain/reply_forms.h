// Replies that mean the right thing in the wrong form. A server that does this in every round would hide its
// graver faults behind it, since a history fails at its first wrong reply.
#pragma once

#include <optional>

#include "checker/explain/violation_context.h"

namespace redlin::explaining {

// The same operations, with the shapes of nulls left open and with WRONGTYPE as the code of an error that
// only mentions it. Nothing if that changes no reply.
std::optional<History> with_forms_normalized(const History& history);

// For a history that passes once its forms are normalized: a reply whose form would be wrong whatever the
// keys held. The checker may have blamed a read that saw the writes of that reply's transaction.
std::optional<RedisViolation> find_wrong_form(const History& history, const RedisViolation& failed);

// The classifier for a reply that is wrong only in its form.
std::optional<Diagnosis> blame_form(ViolationContext& context);

// Whether any part of it has one of the types that RESP3 adds.
bool has_resp3_type(const Reply& reply);
// The same contents stand in other types or another nesting, as when a map comes as an array.
bool differ_only_in_types(const Reply& got, const Reply& right);

}  // namespace redlin::explaining
