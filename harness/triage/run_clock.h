// When a run ends. Safe to use from several threads at once.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "harness/client/scheduler.h"

namespace redlin {

class RunClock {
 public:
  explicit RunClock(std::chrono::nanoseconds time) : time_ns_(time.count()) {}

  [[nodiscard]] std::int64_t time_ns() const { return time_ns_; }
  [[nodiscard]] std::int64_t elapsed_ns() const { return monotonic_ns() - start_ns_; }
  // Negative after the end.
  [[nodiscard]] std::int64_t left_ns() const {
    return time_ns_ + std::max<std::int64_t>(waited_ns_ - time_ns_ / 2, 0) - elapsed_ns();
  }

  // Waiting for a hung server takes at most half of the run's time, or a known hang would leave none to find
  // what is new. Only the first wait counts, so that a run with many hangs still ends.
  void note_hang(std::chrono::nanoseconds waited) { waited_ns_ = waited.count(); }

 private:
  const std::int64_t start_ns_ = monotonic_ns();
  const std::int64_t time_ns_;
  std::atomic<std::int64_t> waited_ns_{0};
};

}  // namespace redlin
