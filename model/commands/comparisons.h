// IFEQ and its like, which make a write depend on the string that the key holds.
#pragma once

#include <optional>
#include <string_view>

#include "model/commands/given_options.h"

namespace redlin::model {

// `comparison` is IFEQ, IFNE, IFDEQ or IFDNE. None if its digest is malformed.
std::optional<bool> compares(const GivenOption& comparison, const String& held);

}  // namespace redlin::model
