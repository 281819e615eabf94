// Generates each round's program. Equal arguments give equal programs, on every machine and compiler.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "histories/capabilities.h"
#include "histories/program.h"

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

// What it takes, beside its commands, to meet an anomaly.
enum class Trigger : std::uint8_t { nothing, watch, bad_input, race };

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

  // Makes later rounds unlikely to meet a known anomaly again, given the names of the commands involved in
  // it (upper case, as in the command table). Call it each time that one is met: the more often, the
  // harder it steers. Safe to call while other threads generate.
  void steer_away_from(Trigger trigger, std::span<const std::string> commands);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace redlin
