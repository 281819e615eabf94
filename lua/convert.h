// Between Lua's values and Redis's commands and replies.
#pragma once

#include <string>
#include <string_view>

#include <lua.hpp>

#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin::lua {

// Reads the whole stack as a command, turning numbers into strings in place. The result borrows from the
// stack. It is empty if the stack is, or holds a value of another type.
Args to_command(lua_State* lua);

// As redis.pcall returns it. Takes a reply that is in_protocol().
void push_reply(lua_State* lua, const Reply& reply);

// Pushes {field = text}, as for "ok" and "err".
void push_field_table(lua_State* lua, const char* field, std::string_view text);

// The value on top of the stack, as a script's reply, with RESP3's types.
Reply to_reply(lua_State* lua);

// A status or an error as Redis sends it: up to a zero byte, with spaces for line breaks.
std::string to_one_line(std::string_view text);

}  // namespace redlin::lua
