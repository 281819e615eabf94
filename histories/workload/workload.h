// Generates each round's program. Equal arguments give equal programs, on every machine and compiler.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "histories/format/program.h"
#include "histories/workload/capabilities.h"

namespace redlin {

struct WorkloadName {
  std::string_view name;
  std::string_view description;
};

// The first, "mixed", is the default.
std::span<const WorkloadName> workload_names();

struct WorkloadOptions {
  std::string name = "mixed";
  std::uint64_t seed = 0;
  std::uint32_t clients = 0;  // In a free race. 0 lets each round choose; scripted rounds use two or three.
  Capabilities capabilities;
  bool timed = true;  // Whether a round may pause, block, or set a deadline that passes while it runs.
};

class Workload {
 public:
  // Throws std::invalid_argument for an unknown name, or a workload that needs what the target lacks.
  explicit Workload(const WorkloadOptions& options);
  Workload(Workload&&) noexcept;
  Workload& operator=(Workload&&) noexcept;
  ~Workload();

  // Safe to call from several threads at once. The prefix must hold no glob character, and must not occur
  // in ordinary text by chance, since with_key_prefix() replaces it wherever it stands.
  [[nodiscard]] Program program(std::uint64_t round, std::string_view key_prefix) const;

  // These make later rounds unlikely to meet a known anomaly again. They take the names of the commands
  // involved in it, as an anomaly's identity has them, and are safe to call while other threads generate.

  // Call it each time that a program meets one: the more often, the harder it steers.
  void avoid_known_failure(const Program& program, std::span<const std::string> commands);
  // For commands that crash or hang the server, which costs too much to meet twice.
  void avoid(std::span<const std::string> commands);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace redlin
