// Deadlines as commands give them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/context.h"

namespace redlin::model {

struct Expiry {
  std::int64_t ms = 0;
  bool is_absolute = false;
};

// None if it is not an integer, or overflows.
std::optional<Expiry> parse_expiry(Context& context, std::string_view text, TimeUnit unit);

// Whether a key given this expiry is gone at once.
bool is_due(Context& context, Expiry expiry);

// Replaces the key by one that expires. The expiry is not due.
void set_expiring(Context& context, std::string_view name, Value value, Expiry expiry);

}  // namespace redlin::model
