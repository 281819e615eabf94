// The data that all clients share, and the locks that guard it.
//
// A key's hash picks its stripe, whatever its database. The stripe's lock guards the key in every database,
// and the key's watchers and waiters. Reach the data through a Keyspace, which checks that the lock is held.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "impl/engine.h"
#include "impl/store/lock.h"
#include "impl/store/shard.h"
#include "impl/store/subscriptions.h"

namespace redlin::impl {

inline constexpr unsigned stripe_bits = 10;
inline constexpr std::size_t stripe_count = std::size_t{1} << stripe_bits;
inline constexpr std::size_t database_count = 16;

// The high bits, since the low ones pick a bucket.
constexpr std::size_t stripe_of(std::uint64_t hash) { return hash >> (64 - stripe_bits); }

struct alignas(64) Stripe {
  Lock lock;
  Watchers watchers;
  Waiters waiters;
};

using Database = std::array<Shard, stripe_count>;

std::size_t key_count(const Database& database);

class Store {
 public:
  explicit Store(EngineOptions engine_options) : options(std::move(engine_options)) {}
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  [[nodiscard]] bool has(Bug bug) const { return options.bug == bug; }
  [[nodiscard]] std::int64_t clock_ms() const;

  // Where a planted race has let go of its locks: gives other clients the chance to run.
  void race_window() const;

  // Databases are made on first use, which keeps an engine cheap to create.
  Database& database(std::size_t index) {
    Database* database = databases_[index].load(std::memory_order_acquire);
    return database != nullptr ? *database : make_database(index);
  }
  [[nodiscard]] bool in_use(std::size_t index) const { return databases_[index].load() != nullptr; }
  void swap_databases(std::size_t first, std::size_t second);  // Needs every stripe.

  // Starts fetching these keys into the processor's cache. The caller holds no lock, and it waits for none.
  void prefetch(std::size_t index, std::span<const std::uint64_t> hashes);

  // For UNLINK and the ASYNC flushes: what is discarded is freed later, by whoever calls free_discarded().
  void discard(std::shared_ptr<void> garbage);
  void discard_database(std::size_t index);  // Needs every stripe.
  void free_discarded();

  std::array<Stripe, stripe_count> stripes;
  const EngineOptions options;

  // Whoever wants every stripe takes the gate and closes it. See LockSet.
  Lock gate;
  std::atomic<bool> gate_closed = false;

 private:
  Database& make_database(std::size_t index);

  std::array<std::atomic<Database*>, database_count> databases_{};
  std::mutex discarded_mutex_;
  std::vector<std::shared_ptr<void>> discarded_;
};

}  // namespace redlin::impl
