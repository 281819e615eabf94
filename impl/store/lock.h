// A mutex of four bytes whose state can be read, which taking every stripe at once relies on. Unlike
// std::mutex it has no owning thread, so fibers may use it.
#pragma once

#include <atomic>

namespace redlin::impl {

class Lock {
 public:
  [[nodiscard]] bool held() const { return state_.load() != free; }

  bool try_lock() {
    int expected = free;
    return state_.compare_exchange_strong(expected, taken);
  }

  void lock() {
    // Most holders finish sooner than a thread could go to sleep.
    for (int i = 0; i < attempts_before_sleep; ++i) {
      if (!held() && try_lock()) return;
    }
    while (state_.exchange(awaited) != free) state_.wait(awaited);
  }

  void unlock() {
    if (state_.exchange(free) == awaited) state_.notify_one();
  }

 private:
  static constexpr int free = 0;
  static constexpr int taken = 1;
  static constexpr int awaited = 2;
  static constexpr int attempts_before_sleep = 2000;

  std::atomic<int> state_ = free;
};

}  // namespace redlin::impl
