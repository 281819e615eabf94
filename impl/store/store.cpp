#include "impl/store/store.h"

#include <bit>
#include <chrono>
#include <thread>

namespace redlin::impl {

namespace {

// Takes the line from whichever core wrote it last. For the baseline x86-64, compilers only prefetch to read.
void prefetch_to_write(const void* address) {
#ifdef __x86_64__
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace

StripedStore::~StripedStore() {
  for (const auto& database : databases_) delete database.load();
}

std::int64_t StripedStore::clock_ms() const {
  if (options.clock_ms) return options.clock_ms();
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

void StripedStore::race_window() const {
  options.yield ? options.yield(Yield::boundary) : std::this_thread::yield();
}

Database& StripedStore::make_database(std::size_t index) {
  auto fresh = std::make_unique_for_overwrite<Database>();
  Database* present = nullptr;
  return databases_[index].compare_exchange_strong(present, fresh.get()) ? *fresh.release() : *present;
}

void StripedStore::prefetch(std::size_t index, std::span<const std::uint64_t> hashes) {
  std::atomic<int>* inside = gate.try_enter();
  if (inside == nullptr) return;
  if (in_use(index)) prefetch_tables(database(index), hashes);
  --*inside;
}

// A lookup is a chain of three loads. Taking each step for several keys before the next lets the misses
// overlap.
void StripedStore::prefetch_tables(const Database& database, std::span<const std::uint64_t> hashes) {
  constexpr std::size_t group_keys_max = 24;
  const auto table_of = [&](std::uint64_t hash) -> auto& { return database.shards[stripe_of(hash)].entries; };
  for (const std::uint64_t hash : hashes) {
    prefetch_to_write(&stripes[stripe_of(hash)]);
    __builtin_prefetch(&table_of(hash));
  }
  while (!hashes.empty()) {
    std::array<std::uint64_t, group_keys_max> locked;
    std::size_t count = 0;
    for (; !hashes.empty() && count < group_keys_max; hashes = hashes.subspan(1)) {
      const std::uint64_t hash = hashes.front();
      if (!stripes[stripe_of(hash)].lock.try_lock()) continue;
      locked[count++] = hash;
      if (!table_of(hash).empty()) __builtin_prefetch(table_of(hash).bucket_address(hash));
    }
    for (const std::uint64_t hash : std::span(locked).first(count)) {
      if (!table_of(hash).empty()) __builtin_prefetch(table_of(hash).node_address(hash));
      stripes[stripe_of(hash)].lock.unlock();
    }
  }
}

Stripe& StripedStore::stripe_for_tracking(std::uint64_t hash) {
  const std::size_t stripe = stripe_of(hash);
  const std::uint64_t bit = std::uint64_t{1} << (stripe % 64);
  if ((tracking_bits_[stripe / 64] & bit) == 0) tracking_bits_[stripe / 64] |= bit;
  return stripes[stripe];
}

std::vector<const Stripe*> StripedStore::tracking_stripes() {
  std::vector<const Stripe*> found;
  for (std::size_t word = 0; word < tracking_bits_.size(); ++word) {
    for (std::uint64_t bits = tracking_bits_[word]; bits != 0; bits &= bits - 1) {
      const auto bit = static_cast<std::size_t>(std::countr_zero(bits));
      const Stripe& stripe = stripes[(word * 64) + bit];
      if (stripe.watched.empty() && stripe.awaited.empty()) {
        tracking_bits_[word] &= ~(std::uint64_t{1} << bit);
      } else {
        found.push_back(&stripe);
      }
    }
  }
  return found;
}

void StripedStore::discard(std::shared_ptr<void> garbage) {
  // If nobody keeps up with the freeing, the caller does it.
  constexpr std::size_t discarded_max = 64;
  const std::scoped_lock lock(discarded_mutex_);
  if (discarded_.size() < discarded_max) discarded_.push_back(std::move(garbage));
}

void StripedStore::free_discarded() {
  std::vector<std::shared_ptr<void>> garbage;
  const std::scoped_lock lock(discarded_mutex_);
  garbage.swap(discarded_);
}

void StripedStore::swap_databases(std::size_t first, std::size_t second) {
  databases_[first] = databases_[second].exchange(databases_[first]);
}

std::unique_ptr<Database> StripedStore::take_database(std::size_t index) {
  return std::unique_ptr<Database>(databases_[index].exchange(nullptr));
}

}  // namespace redlin::impl
