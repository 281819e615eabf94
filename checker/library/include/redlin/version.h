// The version of the library that a program was linked to.
#pragma once

#include <string_view>

namespace redlin {

std::string_view version();

}  // namespace redlin
