// What the commands on hashes share about fields that may have expired.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/commands/common.h"

namespace redlin::model {

// Null unless the key is a hash with such a field alive. Valid until the key changes. `shown` is whether the
// reply says so. Redis removes an expired field that it looks up, which trips WATCH.
const Field* look_up_field(Context& context, std::string_view key, std::string_view name,
                           std::optional<bool> shown = std::nullopt);

// The same as a reply: its value, or a null.
Reply field_value(Context& context, std::string_view key, std::string_view name);

}  // namespace redlin::model
