// Where a command carries a password, which no output or file may show.
#pragma once

#include <cstddef>
#include <string_view>

#include "protocol/command.h"

namespace redlin {

inline constexpr std::string_view hidden_password = "(hidden)";

inline bool is_password(Args args, std::size_t position) {
  if (position == 0) return false;
  if (is_word(args[0], "AUTH")) return true;
  if (is_word(args[0], "HELLO")) return position > 2 && is_word(args[position - 2], "AUTH");
  return is_word(args[0], "CONFIG") && position > 2 &&
         (is_word(args[position - 1], "REQUIREPASS") || is_word(args[position - 1], "MASTERAUTH"));
}

}  // namespace redlin
