// Measures the model's work in steps, which unlike time come out the same on every machine.
#pragma once

#include <cstdint>

namespace redlin {

// The Lua runtime adds each run's instructions here.
inline thread_local std::uint64_t lua_instructions_of_thread = 0;

// One step is one command, or as many Lua instructions as take about as long.
class WorkMeter {
 public:
  // Counts `commands`, and the scripts that `work` runs, even if it throws.
  template <class Work>
  void measure(std::uint64_t commands, const Work& work) {
    const Charge charge{*this, lua_instructions_of_thread};
    instructions_ += commands * instructions_per_step;
    work();
  }

  [[nodiscard]] std::uint64_t steps() const { return instructions_ / instructions_per_step; }

 private:
  static constexpr std::uint64_t instructions_per_step = 500;

  struct Charge {
    WorkMeter& meter;
    std::uint64_t before;
    ~Charge() { meter.instructions_ += lua_instructions_of_thread - before; }
  };

  std::uint64_t instructions_ = 0;
};

}  // namespace redlin
