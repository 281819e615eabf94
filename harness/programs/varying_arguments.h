// What differs between two starts of a program that got the same replies: tokens, and dates.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin::programs {

// The numbers that look like readings of the program's clock: Unix times near today, in any usual unit.
// One that is part of a random token does not count.
std::vector<std::string_view> dates_in(std::string_view text);
std::vector<std::string_view> dates_in(const Command& command);

// The random tokens of one start of a program, each with the token that an earlier start sent in its place.
// The explorer knows only the earlier ones.
class TokenMap {
 public:
  // `sent` is this start's request where an earlier one sent `known`. False if they differ in more than
  // tokens.
  bool learn(const Command& known, const Command& sent);

  [[nodiscard]] Command to_known(const Command& sent) const;
  [[nodiscard]] Reply to_own(Reply reply) const;
  [[nodiscard]] bool empty() const { return to_known_.empty(); }

 private:
  using Replacements = std::vector<std::pair<std::string, std::string>>;

  bool learn_argument(std::string_view known, std::string_view sent);
  bool learn_token(std::string_view known, std::string_view sent);

  Replacements to_known_;
  Replacements to_own_;
};

}  // namespace redlin::programs
