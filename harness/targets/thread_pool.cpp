#include "harness/targets/thread_pool.h"

namespace redlin {

ThreadPool::ThreadPool(unsigned size) : size_(size) {
  for (unsigned member = 1; member < size; ++member) {
    threads_.emplace_back([this, member] {
      for (std::uint32_t seen = 0;; ++seen) {
        generation_.wait(seen);
        if (job_ == nullptr) return;
        run_member(member);
      }
    });
  }
}

ThreadPool::~ThreadPool() {
  job_ = nullptr;
  ++generation_;
  generation_.notify_all();
}

void ThreadPool::run(const std::function<void(unsigned)>& job) {
  const std::scoped_lock lock(run_mutex_);
  job_ = &job;
  arrived_ = 0;
  finished_ = 0;
  ++generation_;
  generation_.notify_all();
  run_member(0);
  for (unsigned finished = finished_; finished < size_; finished = finished_) finished_.wait(finished);
}

void ThreadPool::run_member(unsigned member) {
  // Spin until all are awake. A job can be shorter than a wake-up, and the threads would then not overlap.
  ++arrived_;
  for (unsigned spins = 0; arrived_ < size_; ++spins) {
    if (spins > 200'000) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  (*job_)(member);
  ++finished_;
  finished_.notify_all();
}

}  // namespace redlin
