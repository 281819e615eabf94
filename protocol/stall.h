// Time limits are on the wall clock, so work can reach one while its process is suspended. This detects work
// that got little processor time, so that it can be given another try.
#pragma once

#include <chrono>
#include <ctime>

namespace redlin {

// Made when the work starts, and used on the same thread.
class StallWatch {
 public:
  // For work that has reached its limit.
  [[nodiscard]] bool was_stalled(std::chrono::nanoseconds limit) const {
    return thread_time() - start_ < limit / 8;
  }

 private:
  static std::chrono::nanoseconds thread_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  std::chrono::nanoseconds start_ = thread_time();
};

}  // namespace redlin
