// What the gets of a string say about its appends. Orders of appends multiply inside one value, but a later
// get either spells the order out, or shows that nobody saw it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/single_object/reads_from.h"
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

// Both are indexed by operation, and true of every valid order.
struct TextRoles {
  std::vector<AppendRole> appends;
  std::vector<ReadsFrom> reads_from;
};

// A lost get may show that an append was seen, but pins nothing. `spans` stand in call order.
TextRoles find_text_roles(TextCalls calls, std::span<const Span> spans);

}  // namespace redlin::checker::detail
