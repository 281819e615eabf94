// The order in which programs' requests take effect, and its file. docs/programs.md has the format.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "explore/transition_system.h"

namespace redlin::programs {

// Both count from 0.
struct ConnectionName {
  std::uint32_t client = 0;
  std::uint32_t connection = 0;
  auto operator<=>(const ConnectionName&) const = default;
};

struct ProgramStep {
  using Kind = scenario::ScenarioMove::Kind;
  Kind kind = Kind::send;
  ConnectionName sender;     // For `die`, only its client counts.
  std::string command_name;  // By which a request is recognized in another start.
  std::int64_t wait_ms = 0;
  std::uint32_t outcome = 0;  // Which of the ways that the command can go, as SPOP can.

  [[nodiscard]] bool is_request() const { return kind != Kind::wait && kind != Kind::die; }
};

struct ProgramSchedule {
  std::vector<ProgramStep> steps;
  std::optional<std::uint64_t> seed;  // If set, it decides the outcomes.

  // How often a request follows one of another connection.
  [[nodiscard]] std::size_t switches() const;
  // The steps that are no plain request.
  [[nodiscard]] std::size_t faults() const;
};

std::string name_in_schedule(const Command& command);

std::string format_schedule(const ProgramSchedule& schedule);
// Throws InputError, also for a client beyond `clients`.
ProgramSchedule read_schedule(const std::string& path, std::size_t clients);

}  // namespace redlin::programs
