// Generates each round's program. Equal arguments give equal programs, on every machine and compiler.
//
// In come a seed and what the target can be sent (capabilities.h). Out go programs, what each needs from a
// server (requirements.h), and the simpler ones to try if it fails (shrink_tree.h). This folder uses no
// server, file or clock.
//
// A round draws a pattern (test_patterns.h) and its own settings (swarm_settings.h). The pattern picks
// command forms (catalogue.h), has their arguments filled in (command_generator.h), and gives the commands
// to clients (round_builder.h).
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <rapidcheck/Gen.h>

#include "histories/workload/failure_avoidance.h"
#include "histories/workload/round_builder.h"

namespace redlin {

namespace workload {
struct PatternRow;
}

struct WorkloadName {
  std::string_view name;
  std::string_view description;
};

// The first, "mixed", is the default.
std::span<const WorkloadName> workload_names();

struct WorkloadOptions {
  std::string name = "mixed";
  std::uint64_t seed = 0;
  std::uint32_t clients = 0;  // In a many-client race. 0 lets each round choose.
  Capabilities capabilities;
  bool timed = true;  // Whether a round may pause, block, or set a deadline that passes while it runs.
};

class Workload {
 public:
  // Throws std::invalid_argument for an unknown name, or a workload that needs what the target lacks.
  explicit Workload(const WorkloadOptions& options);

  // Safe to call from several threads at once. The prefix must hold no glob character, and must not occur
  // in ordinary text by chance, since with_key_prefix() replaces it wherever it stands.
  [[nodiscard]] Program program(std::uint64_t round, std::string_view key_prefix) const;
  // The program of a random round, with its shrink_tree(). It borrows this workload.
  [[nodiscard]] rc::Gen<Program> rounds(std::string key_prefix) const;

  // These make later rounds unlikely to meet a known anomaly again. They take the names of the commands
  // involved in it, as an anomaly's identity has them, and are safe to call while other threads generate.

  // Call it each time that a program shows one: the more calls, the rarer such programs become.
  void avoid_known_failure(const Program& program, std::span<const std::string> commands);
  // For commands that crash or hang the server, which costs too much to meet twice.
  void avoid(std::span<const std::string> commands);

 private:
  const workload::PatternRow& pattern_of(std::uint64_t round_number, RandomSource& random) const;
  Program draw(const workload::PatternRow& row, RandomSource& random, std::string_view key_prefix) const;

  workload::GeneratorSettings settings_;
  std::uint64_t seed_ = 0;
  std::string_view name_;
  std::vector<const workload::PatternRow*> patterns_, pair_races_;  // Each as often as its weight.
  mutable workload::FailureAvoidance avoidance_;
};

}  // namespace redlin
