#include "lua/sealed.h"

#include "lua/runtime.h"

namespace redlin::lua {
namespace {

constexpr std::string_view readonly_message = "Attempt to modify a readonly table";

void note_write_to_sealed(lua_State* lua) {
  auto& runtime = Runtime::of(lua);
  if (runtime.behaves_like(lua, release::redis_6_2))
    runtime.undetermined(lua, "a change to a built-in table");
}

// __newindex. It also marks a metatable as a proxy's, since no script can get hold of it.
int refuse_write(lua_State* lua) {
  // Redis 6.2 too refuses a new global, which is the common mistake.
  push_contents(lua, 1);
  const bool is_globals = lua_getmetatable(lua, -1) != 0;
  lua_pushvalue(lua, 2);
  lua_rawget(lua, 4);
  if (!is_globals || !lua_isnil(lua, -1)) note_write_to_sealed(lua);
  raise(lua, readonly_message);
}

}  // namespace

void seal(lua_State* lua) {
  lua_newtable(lua);
  lua_createtable(lua, 1, 3);
  lua_pushcfunction(lua, refuse_write);
  lua_pushvalue(lua, -1);
  lua_rawseti(lua, -3, 1);
  lua_setfield(lua, -2, "__newindex");
  lua_pushvalue(lua, -3);
  lua_setfield(lua, -2, "__index");
  lua_pushboolean(lua, 0);
  lua_setfield(lua, -2, "__metatable");
  lua_setmetatable(lua, -2);
  lua_replace(lua, -2);
}

bool push_contents(lua_State* lua, int index) {
  if (!lua_istable(lua, index) || lua_getmetatable(lua, index) == 0) return false;
  lua_rawgeti(lua, -1, 1);
  if (lua_tocfunction(lua, -1) != refuse_write) {
    lua_pop(lua, 2);
    return false;
  }
  lua_getfield(lua, -2, "__index");
  lua_replace(lua, -3);
  lua_pop(lua, 1);
  return true;
}

void unseal(lua_State* lua, int index) {
  if (push_contents(lua, index)) lua_replace(lua, index);
}

void require_writable(lua_State* lua, int index) {
  if (!push_contents(lua, index)) return;
  note_write_to_sealed(lua);
  push(lua, readonly_message);
  raise_top(lua);
}

}  // namespace redlin::lua
