// A shared mutex on which those who want it alone go first. The standard one would let them starve.
#pragma once

#include <condition_variable>
#include <mutex>

namespace redlin {

class Floor {
 public:
  void lock() {
    std::unique_lock guard(mutex_);
    ++soloists_;
    changed_.wait(guard, [&] { return !taken_ && sharers_ == 0; });
    taken_ = true;
  }

  void unlock() {
    const std::scoped_lock guard(mutex_);
    taken_ = false;
    --soloists_;
    changed_.notify_all();
  }

  void lock_shared() {
    std::unique_lock guard(mutex_);
    changed_.wait(guard, [&] { return soloists_ == 0; });
    ++sharers_;
  }

  void unlock_shared() {
    const std::scoped_lock guard(mutex_);
    if (--sharers_ == 0 && soloists_ > 0) changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  unsigned sharers_ = 0;
  unsigned soloists_ = 0;  // Those who have it, or wait for it.
  bool taken_ = false;
};

}  // namespace redlin
