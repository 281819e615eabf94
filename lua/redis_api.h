// The `redis` table.
#pragma once

#include <string_view>

#include <lua.hpp>

namespace redlin::lua {

// Each adds its part to the table on top of the stack.
void add_redis_calls(lua_State* lua);    // call, pcall, and the rest that needs a running script.
void add_redis_helpers(lua_State* lua);  // error_reply, status_reply and sha1hex.
void add_redis_log(lua_State* lua);      // log and its levels, which a library has while it loads.

// Pushes redis.REDIS_VERSION or its like. False for any other name.
bool push_server_version(lua_State* lua, std::string_view name);

// Raises an error of Redis's own, whose code is ERR.
[[noreturn]] void raise_redis_error(lua_State* lua, std::string_view message);

}  // namespace redlin::lua
