// Each function of a scenario runs in its own copy of the file. A change to a variable of the file thus
// reaches no other function, though the code reads as if it did. These two functions find such a change.
#pragma once

#include <optional>
#include <string>

struct lua_State;

namespace redlin::scenario {

// Replaces the table on top of the stack, from names to values, by a snapshot of all that can be reached from
// those values: through tables, metatables and the variables that functions have captured.
void take_snapshot(lua_State* lua);

// For the snapshot on top of the stack: the name of a variable that has changed since, or whose table has.
// With `new_globals_count` false, a global that did not exist then is no change.
std::optional<std::string> find_changed_variable(lua_State* lua, bool new_globals_count);

}  // namespace redlin::scenario
