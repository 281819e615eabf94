// Where a command carries a password, which no output or file may show.
#pragma once

#include <cstddef>
#include <string_view>

#include "protocol/command.h"

namespace redlin {

inline constexpr std::string_view hidden_password = "(hidden)";

bool is_password(Args args, std::size_t position);

}  // namespace redlin
