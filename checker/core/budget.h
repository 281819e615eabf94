// Ends a search, by throwing GiveUp, when it has spent its time, memory or steps, or was cancelled.
#pragma once

#include <chrono>
#include <cstdint>

#include "redlin/problem.h"

namespace redlin::checker {

[[noreturn]] inline void give_up_out_of_memory() { throw GiveUp{"the search ran out of memory"}; }
[[noreturn]] inline void give_up_out_of_time() { throw GiveUp{"the search ran out of time"}; }
[[noreturn]] inline void give_up_out_of_steps() { throw GiveUp{"the search ran out of steps"}; }

class Budget {
 public:
  explicit Budget(const Options& options) : options_(options), start_(std::chrono::steady_clock::now()) {}

  // Call for each small unit of work. `bytes` says how much memory is in use, and is seldom asked.
  template <class Bytes>
  void spend(Bytes bytes) {
    if (++ticks_ % ticks_between_checks == 0) check(bytes());
  }

  void check(std::uint64_t bytes) const {
    if (options_.cancel != nullptr && options_.cancel->load(std::memory_order_relaxed)) {
      throw GiveUp{"the search was cancelled"};
    }
    if (bytes > options_.memory_bytes) give_up_out_of_memory();
    if (ticks_ > options_.steps) give_up_out_of_steps();
    if (std::chrono::steady_clock::now() - start_ > options_.time) give_up_out_of_time();
  }

 private:
  static constexpr std::uint32_t ticks_between_checks = 64;

  const Options& options_;
  std::chrono::steady_clock::time_point start_;
  std::uint64_t ticks_ = 0;
};

// Growing a vector holds its old and its new buffer at once.
template <class Vector>
std::uint64_t bytes_of(const Vector& vector) {
  return 2 * vector.capacity() * sizeof(typename Vector::value_type);
}

}  // namespace redlin::checker
