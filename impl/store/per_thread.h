// A counter for each thread, on a cache line of its own, so that counting costs no traffic between cores.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

namespace redlin::impl {

inline constexpr std::size_t thread_slot_count = 32;

// Threads take the slots in turn, so with more threads than slots some share one.
inline std::size_t thread_slot() {
  static std::atomic<std::size_t> threads_seen = 0;
  thread_local const std::size_t slot = threads_seen++ % thread_slot_count;
  return slot;
}

template <class Number>
struct alignas(64) PaddedCounter : std::atomic<Number> {};

template <class Number>
using PerThread = std::array<PaddedCounter<Number>, thread_slot_count>;

}  // namespace redlin::impl
