// What the unions, intersections and differences of sets and of sorted sets share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "impl/commands/call.h"
#include "impl/store/dictionary.h"

namespace redlin::impl {

enum class SetAlgebra : std::uint8_t { unite, intersect, subtract };

// Never null: an absent key is an empty set.
using Operands = std::vector<const EntryTable*>;

// The sets that `names` hold, and their sorted sets too if those are allowed.
std::optional<Operands> open_operands(const HandlerCall& call, Args names, bool allow_sorted);

// The entries of the smallest operand whose names are in all, up to `limit` of them. 0 means no limit.
std::vector<const Entry*> intersection(Operands operands, std::size_t limit = 0);

// The entries of the first operand whose names are in no other.
std::vector<const Entry*> difference(const Operands& operands);

// SINTERCARD and ZINTERCARD end with any number of "LIMIT n", from `index` on.
std::optional<std::size_t> cardinality_limit(const HandlerCall& call, std::size_t index);

}  // namespace redlin::impl
