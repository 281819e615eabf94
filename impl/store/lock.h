// A mutex of one byte, whose release is a plain store. Unlike std::mutex it has no owning thread, so fibers
// may use it.
#pragma once

#include <atomic>

namespace redlin::impl {

// Lets time pass between two looks at something that another thread will change: a few cycles at first, since
// most steps are over sooner than a thread could go to sleep, and in the end a millisecond.
class Backoff {
 public:
  void wait();

 private:
  unsigned waits_ = 0;
};

class Lock {
 public:
  bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }

  void lock() {
    Backoff backoff;
    while (held_.load(std::memory_order_relaxed) || !try_lock()) backoff.wait();
  }

  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

}  // namespace redlin::impl
