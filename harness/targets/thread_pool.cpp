#include "harness/targets/thread_pool.h"

namespace redlin {

ThreadPool::ThreadPool(unsigned size) : size_(size) {
  for (unsigned member = 1; member < size; ++member) {
    threads_.emplace_back([this, member] {
      for (std::uint32_t shift = 0;; ++shift) {
        shift_.wait(shift);
        if (job_ == nullptr) return;
        take_part(member);
      }
    });
  }
}

ThreadPool::~ThreadPool() {
  job_ = nullptr;
  ++shift_;
  shift_.notify_all();
}

void ThreadPool::run(const std::function<void(unsigned)>& job) {
  const std::scoped_lock lock(one_job_);
  job_ = &job;
  arrived_ = 0;
  finished_ = 0;
  ++shift_;
  shift_.notify_all();
  take_part(0);
  for (unsigned finished = finished_; finished < size_; finished = finished_) finished_.wait(finished);
}

void ThreadPool::take_part(unsigned member) {
  // A job can be over in less time than a thread takes to wake.
  ++arrived_;
  for (unsigned spins = 0; arrived_ < size_; ++spins) {
    if (spins > 200'000) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  (*job_)(member);
  ++finished_;
  finished_.notify_all();
}

}  // namespace redlin
