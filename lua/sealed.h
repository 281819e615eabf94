// Read-only tables, which stock Lua lacks. A sealed table is an empty proxy that reads through to its
// contents. The functions that bypass metatables (rawset, next, table.insert) are replaced to respect it.
#pragma once

#include <lua.hpp>

namespace redlin::lua {

// Replaces the table on top of the stack by its proxy. Later changes to the contents show through.
void seal(lua_State* lua);

// Pushes the contents of a proxy. For any other value, pushes nothing and returns false.
bool push_contents(lua_State* lua, int index);

// If the value at `index` is a proxy, replaces it by its contents. These must not reach a script.
void unseal(lua_State* lua, int index);

// Raises Redis's error if the value is a proxy.
void require_writable(lua_State* lua, int index);

}  // namespace redlin::lua
