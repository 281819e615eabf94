// Follows the reply of a command forward through a script, to prove that the script only passes it on.
#pragma once

#include "lua/syntax.h"

namespace redlin::lua {

// True if the call's value can reach nothing but the script's own reply, as it is or inside lists. The script
// may also test whether it is there, and take its length.
bool is_only_passed_on(const SourceTree& syntax, const Expression& call);

}  // namespace redlin::lua
