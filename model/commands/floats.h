// The arithmetic of INCRBYFLOAT and HINCRBYFLOAT.
#pragma once

#include <optional>
#include <string>

#include "model/context.h"

namespace redlin::model {

// The text of the sum, or none if that is not finite. A long double is wider on some processors than on
// others, so where rounding shows in the last digits, they are taken from the observed reply.
std::optional<std::string> float_sum(const Context& context, long double before, long double delta);

}  // namespace redlin::model
