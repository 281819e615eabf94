#include "explore/unread_lists.h"

#include <boost/container_hash/hash.hpp>

#include "lua/convert.h"
#include "lua/runtime.h"
#include "protocol/resp.h"

namespace redlin::scenario {
namespace {

constexpr const char* placeholder_type = "unread list";

struct UnreadList {
  std::set<std::size_t>* readers;
  std::size_t reader;
};

// One line may run many scripts. Two requests that share a hash only cost more orders.
std::size_t reader_of(const TaskRequest& request) {
  const Command& command = request.command;
  const CommandSpec* spec = find_command(command.args());
  std::size_t hash = boost::hash_value(command[0]);
  boost::hash_combine(hash, request.line);
  if (spec != nullptr && spec->has(CommandSpec::runs_script) && command.size() > 1)
    boost::hash_combine(hash, command[1]);
  return hash;
}

std::string wire_bytes_of(const Array& rows) {
  std::string bytes;
  for (const Reply& row : rows) append_reply(bytes, row);
  return bytes;
}

int read_placeholder(lua_State* lua) {
  const auto* placeholder = static_cast<UnreadList*>(lua_touserdata(lua, 1));
  placeholder->readers->insert(placeholder->reader);
  lua::raise(lua, "the order of this reply is needed");
}

int length_of_placeholder(lua_State* lua) {
  lua_getfenv(lua, 1);
  lua_pushinteger(lua, static_cast<lua_Integer>(lua_objlen(lua, -1)));
  return 1;
}

}  // namespace

bool UnreadLists::is_read(const TaskRequest& request) const {
  return !readers_.empty() && readers_.contains(reader_of(request));
}

void UnreadLists::note_unordered(const Array& rows) { unordered_.insert(wire_bytes_of(rows)); }

void UnreadLists::push(lua_State* lua, const TaskRequest& request, const Reply& reply) {
  if (unordered_.empty() || !reply.is<Array>() || is_read(request)) return lua::push_reply(lua, reply);
  push_part(lua, reader_of(request), reply);
}

void UnreadLists::push_part(lua_State* lua, std::size_t reader, const Reply& reply) {
  const Array* items = reply.as<Array>();
  if (items == nullptr || reply.type != ReplyType::plain) return lua::push_reply(lua, reply);
  luaL_checkstack(lua, 5, "nested too deeply");
  if (!unordered_.contains(wire_bytes_of(*items))) {
    lua_newtable(lua);
    for (int index = 0; const Reply& item : *items) {
      push_part(lua, reader, item);
      lua_rawseti(lua, -2, ++index);
    }
    return;
  }
  in_run_.insert(reader);
  new (lua_newuserdata(lua, sizeof(UnreadList))) UnreadList{&readers_, reader};
  lua::push_reply(lua, reply);
  lua_setfenv(lua, -2);
  if (luaL_newmetatable(lua, placeholder_type) != 0) {
    lua::set_functions(
        lua,
        {{"__index", read_placeholder}, {"__newindex", read_placeholder}, {"__len", length_of_placeholder}});
    lua_pushboolean(lua, 0);
    lua_setfield(lua, -2, "__metatable");
  }
  lua_setmetatable(lua, -2);
}

void UnreadLists::note_error(std::string_view message) {
  if (message.find("userdata") != std::string_view::npos) readers_.insert(in_run_.begin(), in_run_.end());
}

void UnreadLists::note_use_of(lua_State* lua, int index) {
  if (!in_run_.empty() && holds_placeholder(lua, index, 0)) readers_.insert(in_run_.begin(), in_run_.end());
}

// A table that is nested deeply may hold itself, and counts as a yes.
bool UnreadLists::holds_placeholder(lua_State* lua, int index, int depth) {
  constexpr int depth_max = 16;
  if (!lua_istable(lua, index)) return is_placeholder(lua, index);
  if (depth == depth_max) return true;
  luaL_checkstack(lua, 5, "nested too deeply");
  lua::Runtime::of(lua).charge(lua, 1);
  const int top = lua_gettop(lua);
  bool holds = false;
  for (lua_pushnil(lua); !holds && lua_next(lua, index) != 0; lua_settop(lua, top + 1))
    holds = holds_placeholder(lua, top + 2, depth + 1);
  lua_settop(lua, top);
  return holds;
}

bool UnreadLists::is_placeholder(lua_State* lua, int index) {
  if (lua_type(lua, index) != LUA_TUSERDATA || lua_getmetatable(lua, index) == 0) return false;
  luaL_getmetatable(lua, placeholder_type);
  const bool is_ours = lua_rawequal(lua, -1, -2) != 0;
  lua_pop(lua, 2);
  return is_ours;
}

void UnreadLists::unwrap(lua_State* lua, int index) {
  if (!is_placeholder(lua, index)) return;
  lua_getfenv(lua, index);
  lua_replace(lua, index);
}

}  // namespace redlin::scenario
