// Lua values that leave the function which made them: its result, and the values of shared state.
#pragma once

#include <string>
#include <string_view>

struct lua_State;

namespace redlin::scenario {

// The value on top of the stack, which it pops. A whole number is its digits, and nil is empty.
std::string pop_encoded(lua_State* lua);
void push_encoded(lua_State* lua, std::string_view encoded);

// The same value with each of its numbers in digits, to compare two runs by.
std::string text_of_value(lua_State* lua);

// redlin.fields and redlin.sorted. Each takes an unordered reply, and gives the same for every order.
int fields_of_list(lua_State* lua);
int sorted_list(lua_State* lua);

}  // namespace redlin::scenario
