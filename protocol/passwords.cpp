#include "protocol/passwords.h"

#include <algorithm>
#include <array>

namespace redlin {

bool is_password(Args args, std::size_t position) {
  constexpr std::array<std::string_view, 5> secret_settings{"REQUIREPASS", "MASTERAUTH", "PRIMARYAUTH",
                                                            "TLS-KEY-FILE-PASS", "TLS-CLIENT-KEY-FILE-PASS"};
  if (position == 0) return false;
  if (is_word(args[0], "AUTH")) return true;
  if (position < 3) return false;
  const auto follows = [&](std::string_view word, std::size_t distance) {
    return is_word(args[position - distance], word);
  };
  if (is_word(args[0], "HELLO")) return follows("AUTH", 2);
  if (is_word(args[0], "MIGRATE")) return follows("AUTH", 1) || follows("AUTH2", 2);
  // The rules that add or remove a password, or its digest.
  if (is_word(args[0], "ACL")) return args[position].find_first_of("><#!") == 0;
  return is_word(args[0], "CONFIG") &&
         std::ranges::any_of(secret_settings, [&](std::string_view setting) { return follows(setting, 1); });
}

}  // namespace redlin
