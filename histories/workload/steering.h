// What a run has found so far, and how later rounds avoid finding it again. It never avoids anything
// altogether, since a command may have other faults. Safe to use from several threads at once.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>

#include "histories/workload.h"
#include "histories/workload/round.h"

namespace redlin::workload {

class Steering {
 public:
  void note(Trigger trigger, std::span<const std::string> commands);

  [[nodiscard]] bool is_active() const { return meetings_ > 0; }
  // Anomalies are common enough to hide one another.
  [[nodiscard]] bool is_crowded() const { return meetings_ >= 20; }

  // For a round that is rich in `trigger`: tones its swarm down, and says what it should shun.
  Shunned apply(Trigger trigger, Swarm& swarm, Dice& dice);

 private:
  std::atomic<std::uint64_t> meetings_ = 0;
  std::mutex mutex_;
  std::array<Shunned, 4> shunned_;  // By Trigger.
  std::uint8_t clean_input_percent_ = 0;
};

}  // namespace redlin::workload
