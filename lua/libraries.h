// The globals that a script sees: Lua's own, as far as they are safe and bounded, and those Redis adds.
#pragma once

#include <lua.hpp>

namespace redlin::lua {

// Opens all of them but `redis`, and seals them. Leaves the contents of the globals on the stack, for the
// caller to add to.
void open_libraries(lua_State* lua);

// Gives the table on top of the stack a metatable with this __index.
void set_index_function(lua_State* lua, lua_CFunction index);
// An __index that raises Redis's error for a global that does not exist.
int refuse_missing_name(lua_State* lua);

// The parts of open_libraries(). Each changes the table on top of the stack, which is the library's own.
void guard_base(lua_State* lua);
void guard_coroutine(lua_State* lua);
void guard_table(lua_State* lua);
void guard_math(lua_State* lua);
void guard_string(lua_State* lua);
void open_json(lua_State* lua);
void open_msgpack(lua_State* lua);
void open_struct(lua_State* lua);

// lua_next, which also tells the host when a server might visit the keys in another order.
bool next_entry(lua_State* lua, int table, bool* order_may_differ = nullptr);

}  // namespace redlin::lua
