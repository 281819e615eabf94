// Keeps a step that wants every stripe apart from all others, without touching the stripes.
//
// An ordinary step counts itself in, and then looks whether the gate is open. Whoever wants everything holds
// `lock`, closes the gate, and waits until all the counts are zero.
#pragma once

#include <atomic>

#include "impl/store/lock.h"
#include "impl/store/per_thread.h"

namespace redlin::impl {

struct Gate {
  // Null if the gate is closed, which it is not while the caller holds `lock`. Otherwise the count to
  // decrement on leaving.
  std::atomic<int>* try_enter() {
    std::atomic<int>& count = steps_inside[thread_slot()];
    ++count;
    if (!closed) return &count;
    --count;
    return nullptr;
  }

  Lock lock;
  std::atomic<bool> closed = false;
  PerThread<int> steps_inside{};
};

}  // namespace redlin::impl
