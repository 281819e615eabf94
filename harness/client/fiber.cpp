#include "harness/client/fiber.h"

#include <sys/mman.h>

#include <new>

#include <boost/context/detail/fcontext.hpp>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define REDLIN_ASAN
#elif __has_feature(thread_sanitizer)
#define REDLIN_TSAN
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define REDLIN_ASAN
#elif defined(__SANITIZE_THREAD__)
#define REDLIN_TSAN
#endif

#if defined(REDLIN_ASAN)
#include <sanitizer/asan_interface.h>
#elif defined(REDLIN_TSAN)
#include <sanitizer/tsan_interface.h>
#endif

namespace redlin {
namespace {

// Boost's bare switch, as its fiber class cannot tell the sanitizers about a switch of this kind.
namespace fcontext = boost::context::detail;

// As much as a thread has, since scripts recurse. Only the pages that are touched take memory.
constexpr std::size_t fiber_stack_bytes = std::size_t{8} << 20U;
constexpr std::size_t fiber_guard_bytes = std::size_t{64} << 10U;

}  // namespace

Fiber::Fiber()
    : memory_(mmap(nullptr, fiber_stack_bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0)) {
  if (memory_ == MAP_FAILED) throw std::bad_alloc();
  mprotect(memory_, fiber_guard_bytes, PROT_NONE);
  madvise(memory_, fiber_stack_bytes, MADV_NOHUGEPAGE);
  const auto enter = [](fcontext::transfer_t from) {
    Fiber& self = *static_cast<Fiber*>(from.data);
    self.outside_.context = from.fctx;
#ifdef REDLIN_ASAN
    __sanitizer_finish_switch_fiber(nullptr, &self.outside_.stack, &self.outside_.stack_bytes);
#endif
    while (true) {
      self.task_();
      self.task_ = nullptr;
      self.suspend();
    }
  };
  inside_ = {
      fcontext::make_fcontext(static_cast<char*>(memory_) + fiber_stack_bytes, fiber_stack_bytes, enter),
      memory_, fiber_stack_bytes};
#ifdef REDLIN_TSAN
  inside_.race_state = __tsan_create_fiber(0);
#endif
}

Fiber::~Fiber() {
#if defined(REDLIN_ASAN)
  __asan_unpoison_memory_region(memory_, fiber_stack_bytes);
#elif defined(REDLIN_TSAN)
  __tsan_destroy_fiber(inside_.race_state);
#endif
  munmap(memory_, fiber_stack_bytes);
}

void Fiber::resume() {
#ifdef REDLIN_TSAN
  outside_.race_state = __tsan_get_current_fiber();
#endif
  cross(inside_);
}

void Fiber::suspend() { cross(outside_); }

// Control comes back from the side that it went to.
void Fiber::cross(Side& to) {
  void* const context = to.context;
#if defined(REDLIN_ASAN)
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, to.stack, to.stack_bytes);
#elif defined(REDLIN_TSAN)
  __tsan_switch_to_fiber(to.race_state, 0);
#endif
  to.context = fcontext::jump_fcontext(context, this).fctx;
#ifdef REDLIN_ASAN
  __sanitizer_finish_switch_fiber(fake_stack, &to.stack, &to.stack_bytes);
#endif
}

}  // namespace redlin
