// Threads that stay alive between jobs, so that their stacks and compiled scripts do too.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace redlin {

class ThreadPool {
 public:
  explicit ThreadPool(unsigned size);  // Counting the thread that calls run().
  ~ThreadPool();

  [[nodiscard]] unsigned size() const { return size_; }

  // Calls job(0) to job(size() - 1) on a thread each, all starting together. The job must not throw.
  void run(const std::function<void(unsigned)>& job);

 private:
  void run_member(unsigned member);

  unsigned size_;
  std::mutex run_mutex_;
  const std::function<void(unsigned)>* job_ = nullptr;  // Null tells the threads to exit.
  std::atomic<std::uint32_t> generation_{0};
  std::atomic<unsigned> arrived_{0};
  std::atomic<unsigned> finished_{0};
  std::vector<std::jthread> threads_;
};

}  // namespace redlin
