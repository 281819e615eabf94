// What the gets of a string prove about its appends, before any search. Concurrent appends can make a value
// in factorially many ways, but a later get either shows their order, or shows that nobody saw them.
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
