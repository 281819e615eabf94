// The data that all clients share, and the locks that guard it.
//
// A key's hash picks its stripe, whatever its database. The stripe's lock guards the key in every database,
// and the key's watchers and waiters. Reach the data through a LockedKeys, which checks that the lock is
// held.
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
#include "impl/store/database.h"
#include "impl/store/gate.h"
#include "impl/store/stripe.h"

namespace redlin::impl {

class StripedStore {
 public:
  explicit StripedStore(EngineOptions engine_options) : options(std::move(engine_options)) {}
  ~StripedStore();
  StripedStore(const StripedStore&) = delete;
  StripedStore& operator=(const StripedStore&) = delete;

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
  // These two need every stripe.
  void swap_databases(std::size_t first, std::size_t second);
  std::unique_ptr<Database> take_database(std::size_t index);

  // Starts fetching these keys into the processor's cache. The caller holds no lock, and it waits for none.
  void prefetch(std::size_t index, std::span<const std::uint64_t> hashes);

  // The stripe of a name that is about to be watched or awaited.
  Stripe& stripe_for_tracking(std::uint64_t hash);
  // Every stripe that has such a name. Needs them all.
  std::vector<const Stripe*> tracking_stripes();

  // For UNLINK and the ASYNC flushes: what is discarded is freed later, by whoever calls free_discarded().
  void discard(std::shared_ptr<void> garbage);
  void free_discarded();

  std::array<Stripe, mail_stripe + 1> stripes;
  const EngineOptions options;

  Gate gate;

 private:
  Database& make_database(std::size_t index);
  void prefetch_tables(const Database& database, std::span<const std::uint64_t> hashes);

  std::array<std::atomic<Database*>, database_count> databases_{};
  // A bit for each stripe that may have a watched or awaited name. It is cleared only by tracking_stripes().
  std::array<std::atomic<std::uint64_t>, stripe_count / 64> tracking_bits_{};
  std::mutex discarded_mutex_;
  std::vector<std::shared_ptr<void>> discarded_;
};

}  // namespace redlin::impl
