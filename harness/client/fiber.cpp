#include "harness/client/fiber.h"

#include <sys/mman.h>

#include <boost/context/protected_fixedsize_stack.hpp>

#ifndef __has_feature
#define __has_feature(feature) 0  // g++ 12 lacks it.
#endif
#if __has_feature(address_sanitizer) || defined(__SANITIZE_ADDRESS__)
#define REDLIN_ASAN
#include <sanitizer/asan_interface.h>
#elif __has_feature(thread_sanitizer) || defined(__SANITIZE_THREAD__)
#define REDLIN_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace redlin {

// Calls a function that switches to this fiber's stack and comes back. The sanitizers must know which stack
// is in use, and Boost tells them only in its ucontext build, which Debian does not ship.
template <class Switch>
void Fiber::with_sanitizers_told(const Switch& switch_stacks) {
#if defined(REDLIN_ASAN)
  void* caller_state = nullptr;
  const void* caller_stack = nullptr;
  std::size_t caller_bytes = 0;
  __sanitizer_start_switch_fiber(&caller_state, static_cast<char*>(stack_.sp) - stack_.size, stack_.size);
  __sanitizer_finish_switch_fiber(sanitizer_state_, &caller_stack, &caller_bytes);
  switch_stacks();
  __sanitizer_start_switch_fiber(self_ ? &sanitizer_state_ : nullptr, caller_stack, caller_bytes);
  __sanitizer_finish_switch_fiber(caller_state, nullptr, nullptr);
  if (!self_) __asan_unpoison_memory_region(static_cast<char*>(stack_.sp) - stack_.size, stack_.size);
#elif defined(REDLIN_TSAN)
  void* const caller_state = __tsan_get_current_fiber();
  if (sanitizer_state_ == nullptr) sanitizer_state_ = __tsan_create_fiber(0);
  __tsan_switch_to_fiber(sanitizer_state_, 0);
  switch_stacks();
  __tsan_switch_to_fiber(caller_state, 0);
  if (!self_) __tsan_destroy_fiber(sanitizer_state_);
#else
  switch_stacks();
#endif
}

Fiber::Fiber() {
  // As much as a thread has, since scripts recurse. Only the small pages that are touched take memory.
  boost::context::protected_fixedsize_stack allocator(std::size_t{8} << 20U);
  stack_ = allocator.allocate();
  void* const bottom = static_cast<char*>(stack_.sp) - stack_.size;
  madvise(bottom, stack_.size, MADV_NOHUGEPAGE);
  mprotect(bottom, std::size_t{64} << 10U, PROT_NONE);  // A large frame could skip Boost's one guard page.
  const auto run_tasks = [this](boost::context::fiber&& caller) -> boost::context::fiber {
    for (caller_ = std::move(caller);; suspend()) {
      task_();
      task_ = nullptr;
    }
  };
  with_sanitizers_told([&] {
    self_ = {std::allocator_arg, boost::context::preallocated(stack_.sp, stack_.size, stack_), allocator,
             run_tasks};
  });
}

// Boost unwinds the stack, and frees it.
Fiber::~Fiber() {
  with_sanitizers_told([&] { self_ = {}; });
}

void Fiber::resume() {
  with_sanitizers_told([&] { self_ = std::move(self_).resume(); });
}

}  // namespace redlin
