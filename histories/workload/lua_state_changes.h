// Whether a script may change the Lua interpreter that all of a server's scripts share.
#pragma once

#include <string_view>

namespace redlin {

// True for a script that may set cjson's options, seed math.random, tune the garbage
// collector, or replace a library or one of its functions, which Redis 6.2 allows.
bool may_change_lua_state(std::string_view source);

}  // namespace redlin
