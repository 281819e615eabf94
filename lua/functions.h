// Runs the body of a FUNCTION library, which registers its functions.
#pragma once

#include <cstdint>
#include <vector>

#include "lua/sandbox.h"

struct lua_State;

namespace redlin::lua {

// Runs the chunk on top of the stack with the few globals that Redis offers then, and replaces it by an
// array of the callbacks that it registered, in the order of the result.
std::vector<LibraryFunction> register_functions(lua_State* lua);

// A hash of all that the callbacks in the array on top of the stack could carry from one call to the next.
std::uint64_t hash_kept_state(lua_State* lua);

}  // namespace redlin::lua
