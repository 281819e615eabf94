// A stack of its own on which tasks run, one after another, and can stop halfway.
#pragma once

#include <cstddef>
#include <functional>

namespace redlin {

// It stays on one thread, and may be destroyed only between tasks.
class Fiber {
 public:
  Fiber();
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // The task starts at the next resume(), and must not throw.
  void assign(std::function<void()> task) { task_ = std::move(task); }
  [[nodiscard]] bool busy() const { return task_ != nullptr; }

  // From outside: runs the task until it suspends or returns.
  void resume();
  // From the task.
  void suspend();

 private:
  // What a switch to a stack needs. All but the context is for the sanitizers.
  struct Side {
    void* context = nullptr;
    const void* stack = nullptr;
    std::size_t stack_bytes = 0;
    void* race_state = nullptr;
  };
  void cross(Side& to);

  std::function<void()> task_;
  void* memory_;
  Side inside_;
  Side outside_;
};

}  // namespace redlin
