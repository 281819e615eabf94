// Rounds from a workload, with faults planned in.
#pragma once

#include <cstdint>
#include <string>

#include "harness/runner/fault_plan.h"
#include "harness/runner/run_loop.h"

namespace redlin {

struct GenerationOptions {
  std::string workload = "mixed";
  std::uint32_t clients = 0;  // 0: each round chooses.
  FaultPlan faults;
};

// The target must outlive the source. Throws std::invalid_argument for what the target cannot do. The rounds
// ask nothing of a server that is not safe on the `baseline` too.
RoundSource generated_rounds(Target& target, const GenerationOptions& options, std::uint64_t seed,
                             const Target* baseline = nullptr);

}  // namespace redlin
