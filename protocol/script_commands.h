// Which script a command carries or names. The command may be malformed.
#pragma once

#include <optional>
#include <string_view>

#include "protocol/command.h"

namespace redlin {

// The text that EVAL, EVAL_RO or SCRIPT LOAD puts in the server's cache.
inline std::optional<std::string_view> script_sent_by(Args args) {
  if (args.size() < 3) return std::nullopt;
  if (is_word(args[0], "EVAL") || is_word(args[0], "EVAL_RO")) return args[1];
  if (is_word(args[0], "SCRIPT") && is_word(args[1], "LOAD")) return args[2];
  return std::nullopt;
}

// Whether it is an EVALSHA or EVALSHA_RO, whose first argument is a digest.
inline bool runs_by_digest(Args args) {
  return args.size() >= 3 && (is_word(args[0], "EVALSHA") || is_word(args[0], "EVALSHA_RO"));
}

}  // namespace redlin
