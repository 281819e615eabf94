#include "impl/store/lock.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace redlin::impl {

void Backoff::wait() {
  constexpr unsigned spins_max = 7;
  constexpr unsigned yields_max = 40;
  constexpr unsigned sleep_us_max = 1000;
  const unsigned waits = waits_++;
  if (waits < spins_max) {
    // Staying away for longer each time lets the holder of a hot key run several steps from its own cache.
    for (unsigned i = 0; i < 128U << waits; ++i) std::atomic_signal_fence(std::memory_order_seq_cst);
  } else if (waits < spins_max + yields_max) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(std::chrono::microseconds(std::min(waits, sleep_us_max)));
  }
}

}  // namespace redlin::impl
