// One of the numbered databases: a shard for each stripe, and a count of the keys in them all.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "impl/store/per_thread.h"
#include "impl/store/shard.h"

namespace redlin::impl {

inline constexpr unsigned stripe_bits = 10;
inline constexpr std::size_t stripe_count = std::size_t{1} << stripe_bits;
// One more stripe has no keys. It guards the messages that wait for subscribers, and is locked last.
inline constexpr std::size_t mail_stripe = stripe_count;
inline constexpr std::size_t database_count = 16;

// The high bits, since the low ones pick a bucket.
constexpr std::size_t stripe_of(std::uint64_t hash) { return hash >> (64 - stripe_bits); }

class Database {
 public:
  std::array<DatabaseShard, stripe_count> shards;

  void count_keys(std::int64_t added) {
    added_keys_[thread_slot()].fetch_add(added, std::memory_order_relaxed);
  }

  // Exact under all locks, and otherwise an estimate. It includes expired keys that are not yet erased.
  [[nodiscard]] std::size_t key_count() const {
    std::int64_t total = 0;
    for (const auto& added : added_keys_) total += added.load(std::memory_order_relaxed);
    return total < 0 ? 0 : static_cast<std::size_t>(total);
  }

 private:
  PerThread<std::int64_t> added_keys_{};
};

}  // namespace redlin::impl
