#include "explore/scenario_table.h"

#include <algorithm>

#include <fmt/core.h>

#include "lua/runtime.h"
#include "protocol/text.h"

namespace redlin::scenario {
namespace {

// The length of the list on top of the stack, or 0 if it is anything else.
std::size_t list_length(lua_State* lua) {
  if (!lua_istable(lua, -1)) return 0;
  std::size_t entries = 0;
  for (lua_pushnil(lua); lua_next(lua, -2) != 0; lua_pop(lua, 1)) ++entries;
  return entries == lua_objlen(lua, -1) ? entries : 0;
}

std::vector<Task> read_clients(lua_State* lua, const ScenarioFile& source) {
  std::vector<Task> tasks;
  const auto count = list_length(lua);
  if (count == 0) raise_at(lua, source, "clients", "`clients` must be a list of one or more functions");
  for (std::uint32_t client = 0; client < count; ++client, lua_pop(lua, 1)) {
    lua_rawgeti(lua, -1, static_cast<int>(client) + 1);
    const auto shared = list_length(lua);
    bool valid = shared > 0 || lua_isfunction(lua, -1);
    if (shared == 0) tasks.push_back({client});
    for (std::uint32_t position = 0; position < shared; ++position, lua_pop(lua, 1)) {
      lua_rawgeti(lua, -1, static_cast<int>(position) + 1);
      valid = valid && lua_isfunction(lua, -1);
      tasks.push_back({client, position, true});
    }
    if (!valid)
      raise_at(lua, source, "clients",
               fmt::format("client {} is neither a function nor a list of functions", client + 1));
    if (tasks.size() > tasks_max)
      raise_at(lua, source, "clients", fmt::format("more than {} clients and tasks", tasks_max));
  }
  return tasks;
}

std::vector<std::string> read_reachable(lua_State* lua, const ScenarioFile& source) {
  std::vector<std::string> names(list_length(lua));
  bool is_valid = !names.empty();
  for (std::size_t index = 0; index < names.size(); ++index, lua_pop(lua, 1)) {
    lua_rawgeti(lua, -1, static_cast<int>(index) + 1);
    is_valid = is_valid && lua_type(lua, -1) == LUA_TSTRING;
    names[index] = lua::to_view(lua, -1);
  }
  if (!is_valid) raise_at(lua, source, "reachable", "`reachable` must be a list of one or more names");
  return names;
}

}  // namespace

// A misspelt field would silently check nothing, so it is refused.
ScenarioTable read_scenario_table(lua_State* lua, const ScenarioFile& source) {
  ScenarioTable table;
  if (!lua_istable(lua, -1))
    raise_at(lua, source, "return", "a scenario ends with `return { clients = { ... } }`");
  for (lua_pushnil(lua); lua_next(lua, -2) != 0; lua_pop(lua, 1)) {
    const auto name = lua_type(lua, -2) == LUA_TSTRING ? lua::to_view(lua, -2) : "";
    const auto* observer = std::ranges::find(observer_names, name);
    if (name == "clients") {
      table.tasks = read_clients(lua, source);
    } else if (name == "reachable") {
      table.reachable = read_reachable(lua, source);
    } else if (observer == observer_names.end()) {
      raise_at(lua, source, name,
               fmt::format("unknown field {}: a scenario has setup, clients, invariant, check and reachable",
                           show_word(name)));
    } else if (lua_isfunction(lua, -1)) {
      table.has_observer.at(static_cast<std::size_t>(observer - observer_names.begin())) = true;
    } else {
      raise_at(lua, source, name, fmt::format("`{}` must be a function", name));
    }
  }
  if (table.tasks.empty()) raise_at(lua, source, "clients", "the scenario has no `clients`");
  return table;
}

void raise_at(lua_State* lua, const ScenarioFile& source, std::string_view word, std::string_view cause) {
  lua::push(lua, fmt::format("scenario:{}: {}", source.line_of(word), cause));
  lua::raise_top(lua);
}

}  // namespace redlin::scenario
