// Reads the table that a scenario returns: its clients, and its observers (setup, invariant and check).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "explore/scenario_file.h"

struct lua_State;

namespace redlin::scenario {

inline constexpr std::size_t tasks_max = 32;

// One function of `clients`. A client has several if they share its connection.
struct Task {
  std::uint32_t client = 0;
  std::uint32_t position = 0;  // Within its client.
  bool shares_connection = false;
};

enum class Observer : std::uint8_t { setup, invariant, check };

inline constexpr std::array observer_names{"setup", "invariant", "check"};
constexpr const char* field_of(Observer observer) {
  return observer_names.at(static_cast<std::size_t>(observer));
}

struct ScenarioTable {
  std::vector<Task> tasks;  // In the order of their clients.
  std::array<bool, observer_names.size()> has_observer{};
  std::vector<std::string> reachable;
};

// Reads the table on top of the stack. Raises a Lua error that names the line, if it is no scenario.
ScenarioTable read_scenario_table(lua_State* lua, const ScenarioFile& source);

// Raises a Lua error for the line on which `word` stands.
[[noreturn]] void raise_at(lua_State* lua, const ScenarioFile& source, std::string_view word,
                           std::string_view cause);

}  // namespace redlin::scenario
