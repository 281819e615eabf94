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

// The same, but it must be above zero, as for SET.
std::optional<Expiry> parse_positive_expiry(Context& context, std::string_view text, TimeUnit unit);
using ExpiryParser = decltype(&parse_expiry);

Deadline deadline_of(const Context& context, Expiry expiry);

// The options of EXPIRE and its like.
struct ExpireConditions {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;

  [[nodiscard]] Tristate allow(const std::optional<Deadline>& current, const Deadline& wanted) const;
};
std::optional<ExpireConditions> parse_expire_conditions(Args words);

// What TTL and its like answer, in this unit, for something that is alive. Narrows `deadline` and
// `left_earlier`, which is from Keyspace::time_left(), to what the answer shows. It rounds to the nearest,
// unless `rounds_up`.
std::int64_t read_deadline(Context& context, Deadline& deadline, std::optional<TimeWindow>& left_earlier,
                           TimeUnit unit, bool rounds_up = false);

// Whether a key given this expiry is gone at once.
bool is_due(Context& context, Expiry expiry);

// Replaces the key by one that expires. The expiry is not due.
void set_expiring(Context& context, std::string_view name, Value value, Expiry expiry);

}  // namespace redlin::model
