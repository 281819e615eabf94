// What the gets of a string say about its appends. Orders of appends multiply inside one value, but a later
// get either spells the order out, or shows that nobody saw it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "redlin/models/kv.h"

namespace redlin::checker::detail {

using TextCalls = std::span<const Call<models::Text::Input, models::Text::Output>>;

struct AppendRole {
  enum class Kind : std::uint8_t {
    unseen,  // No get can have seen it, so nothing is read between it and the next put.
    open,
    pinned,  // One get's value can be spelled only with this append, at this offset.
  };
  Kind kind = Kind::unseen;
  OperationId get = 0;
  std::size_t offset = 0;
};

// Indexed by operation, and true of every order in which all of `gets` fit. `spans` stand in call order.
std::vector<AppendRole> find_append_roles(TextCalls calls, std::span<const Span> spans,
                                          std::span<const OperationId> gets);

}  // namespace redlin::checker::detail
