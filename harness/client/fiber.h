// A coroutine with its own stack. It runs one task after another, so that the stack is allocated only once.
#pragma once

#include <functional>

#include <boost/context/fiber.hpp>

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

  // Runs the task until it suspends or returns.
  void resume();
  // Called by the task: makes resume() return.
  void suspend() { caller_ = std::move(caller_).resume(); }

 private:
  template <class Switch>
  void with_sanitizers_told(const Switch& switch_stacks);

  std::function<void()> task_;
  boost::context::stack_context stack_;
  boost::context::fiber self_;
  boost::context::fiber caller_;
  [[maybe_unused]] void* sanitizer_state_ = nullptr;
};

}  // namespace redlin
