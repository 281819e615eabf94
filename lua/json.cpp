// Debian's cjson, which works outside Lua's memory and hooks, so each job is measured before it starts.
#include <algorithm>

#include "lua/json_order.h"
#include "lua/libraries.h"
#include "lua/runtime.h"
#include "lua/sealed.h"

extern "C" int luaopen_cjson(lua_State* lua);

namespace redlin::lua {
namespace {

constexpr int json_depth_max = 1000;  // cjson's own default.
constexpr std::size_t json_scalar_bytes = 8;

// Calls a function with upvalues of its own, unlike call_replaced().
int forward_to_cjson(lua_State* lua) {
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
  return lua_gettop(lua);
}

// Adds about the encoded size of the value on top of the stack. False where cjson will refuse its depth.
bool measure_json(lua_State* lua, int depth, std::size_t& bytes, bool& order_may_differ) {
  auto& runtime = Runtime::of(lua);
  bytes += json_scalar_bytes + (lua_type(lua, -1) == LUA_TSTRING ? lua_objlen(lua, -1) : 0);
  runtime.require_memory(lua, bytes);
  if (!lua_istable(lua, -1)) return true;
  if (depth > json_depth_max) return false;
  luaL_checkstack(lua, 4, "nested too deeply");
  const int table = lua_gettop(lua);
  double last_index = 0;
  for (lua_pushnil(lua); next_entry(lua, table, &order_may_differ); lua_pop(lua, 1)) {
    if (lua_type(lua, -2) == LUA_TSTRING) bytes += lua_objlen(lua, -2);
    if (lua_type(lua, -2) == LUA_TNUMBER)
      last_index = std::clamp<double>(lua_tonumber(lua, -2), last_index, INT32_MAX);
    if (!measure_json(lua, depth + 1, bytes, order_may_differ)) return false;
  }
  // Changed settings may let it fill the gaps of a sparse array with nulls.
  if (runtime.has_undo() && last_index > 0) bytes += static_cast<std::size_t>(last_index) * json_scalar_bytes;
  runtime.require_memory(lua, bytes);
  return true;
}

int reopen_json(lua_State* lua) {
  lua_getglobal(lua, "cjson");
  push_contents(lua, -1);
  open_json(lua);
  return 0;
}

// Replaces the text on top of the stack.
void put_in_servers_order(lua_State* lua) {
  auto& runtime = Runtime::of(lua);
  auto* host = dynamic_cast<JsonOrderHost*>(runtime.current().host);
  if (host == nullptr) return;
  const std::string_view encoded = to_view(lua, -1);
  runtime.charge(lua, encoded.size());
  const std::string_view ordered = runtime.guarded(lua, [&] { return host->in_servers_order(encoded); });
  lua_pushlstring(lua, ordered.data(), ordered.size());
  lua_remove(lua, -2);
}

int json_encode(lua_State* lua) {
  constexpr std::size_t kept_buffer_bytes_max = std::size_t{1} << 20U;
  auto& runtime = Runtime::of(lua);
  const int count = lua_gettop(lua);
  std::size_t bytes = 0;
  bool order_may_differ = false;
  if (count == 1 && !measure_json(lua, 1, bytes, order_may_differ) && runtime.has_undo()) {
    runtime.stop(lua, "encoded JSON that is nested more than 1000 deep");
  }
  lua_settop(lua, count);
  const int results = forward_to_cjson(lua);
  if (order_may_differ) put_in_servers_order(lua);
  if (bytes > kept_buffer_bytes_max) runtime.undo_later(reopen_json);
  return results;
}

int json_decode(lua_State* lua) {
  constexpr std::size_t table_bytes = 80;
  constexpr std::size_t element_bytes = 40;
  // From here the error names the function, as it does on a server.
  if (lua_gettop(lua) == 1) luaL_checkstring(lua, 1);
  const auto text = to_view(lua, 1);
  const auto count = [&](char letter) { return static_cast<std::size_t>(std::ranges::count(text, letter)); };
  auto& runtime = Runtime::of(lua);
  runtime.charge(lua, text.size());
  runtime.require_memory(
      lua, text.size() + ((count('[') + count('{')) * table_bytes) + (count(',') * element_bytes));
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  runtime.allow_overdraft(true);
  const int status = lua_pcall(lua, lua_gettop(lua) - 1, 1, 0);
  runtime.allow_overdraft(false);
  if (status != 0) raise(lua, to_view(lua, -1));
  return 1;
}

// On a real server a setting lasts, and so changes what later scripts do.
int json_setting(lua_State* lua) {
  if (lua_gettop(lua) > 0) {
    Runtime::of(lua).undo_later(reopen_json);
    Runtime::of(lua).undetermined(lua, "a cjson setting, which outlasts it");
  }
  return forward_to_cjson(lua);
}

// Each instance holds a buffer that Lua's memory does not count.
int json_new(lua_State* lua) {
  constexpr std::size_t instance_bytes = 4096;
  lua_newtable(lua);
  open_json(lua);
  lua_newuserdata(lua, instance_bytes);
  lua_pushcclosure(lua, json_new, 1);
  lua_setfield(lua, -2, "new");
  return 1;
}

}  // namespace

void open_json(lua_State* lua) {
  const int library = lua_gettop(lua);
  lua_pushcfunction(lua, luaopen_cjson);
  lua_call(lua, 0, 1);
  for (lua_pushnil(lua); lua_next(lua, library + 1) != 0;) {
    if (lua_isfunction(lua, -1)) {
      const auto name = to_view(lua, -2);
      lua_CFunction guard = json_setting;
      if (name == "encode") guard = json_encode;
      if (name == "decode") guard = json_decode;
      if (name == "new") guard = json_new;
      lua_pushcclosure(lua, guard, 1);
    }
    lua_setfield(lua, library, lua_tostring(lua, -2));
  }
  lua_settop(lua, library);
}

}  // namespace redlin::lua
