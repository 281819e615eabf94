// A shared mutex on which those who want it alone go first. The standard one would let them starve.
#pragma once

#include <condition_variable>
#include <mutex>

namespace redlin {

class WriterPriorityMutex {
 public:
  void lock() {
    std::unique_lock guard(mutex_);
    ++writers_;
    changed_.wait(guard, [&] { return !taken_ && readers_ == 0; });
    taken_ = true;
  }

  void unlock() {
    const std::scoped_lock guard(mutex_);
    taken_ = false;
    --writers_;
    changed_.notify_all();
  }

  void lock_shared() {
    std::unique_lock guard(mutex_);
    changed_.wait(guard, [&] { return writers_ == 0; });
    ++readers_;
  }

  void unlock_shared() {
    const std::scoped_lock guard(mutex_);
    if (--readers_ == 0 && writers_ > 0) changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  unsigned readers_ = 0;
  unsigned writers_ = 0;  // Those who have it, or wait for it.
  bool taken_ = false;
};

}  // namespace redlin
