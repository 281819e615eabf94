#include "impl/store/store.h"

#include <chrono>
#include <memory>
#include <thread>

namespace redlin::impl {

std::size_t key_count(const Database& database) {
  std::size_t count = 0;
  for (const Shard& shard : database) count += shard.entries.size();
  return count;
}

Store::~Store() {
  for (const auto& database : databases_) delete database.load();
}

std::int64_t Store::clock_ms() const {
  if (options.clock_ms) return options.clock_ms();
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

void Store::race_window() const {
  options.yield ? options.yield(Yield::boundary) : std::this_thread::yield();
}

Database& Store::make_database(std::size_t index) {
  auto fresh = std::make_unique<Database>();
  Database* present = nullptr;
  return databases_[index].compare_exchange_strong(present, fresh.get()) ? *fresh.release() : *present;
}

// A lookup is a chain of three loads. Taking each step for all keys before the next lets the misses overlap.
void Store::prefetch(std::size_t index, std::span<const std::uint64_t> hashes) {
  // The prefetch stays in this loop, as g++ deletes calls to a function that does nothing else.
  const auto prefetch_from_idle_tables = [&](auto address) {
    for (const std::uint64_t hash : hashes) {
      Lock& lock = stripes[stripe_of(hash)].lock;
      if (!lock.try_lock()) continue;
      if (!gate_closed && in_use(index)) {
        const HashTable<Entry>& table = database(index)[stripe_of(hash)].entries;
        if (!table.empty()) __builtin_prefetch((table.*address)(hash));
      }
      lock.unlock();
    }
  };
  const Database* shards = databases_[index];
  for (const std::uint64_t hash : hashes) {
    __builtin_prefetch(&stripes[stripe_of(hash)]);
    if (shards != nullptr) __builtin_prefetch(reinterpret_cast<const Shard*>(shards) + stripe_of(hash));
  }
  prefetch_from_idle_tables(&HashTable<Entry>::bucket_address);
  prefetch_from_idle_tables(&HashTable<Entry>::node_address);
}

void Store::discard(std::shared_ptr<void> garbage) {
  // If nobody keeps up with the freeing, the caller does it.
  constexpr std::size_t discarded_max = 64;
  const std::scoped_lock lock(discarded_mutex_);
  if (discarded_.size() < discarded_max) discarded_.push_back(std::move(garbage));
}

void Store::discard_database(std::size_t index) {
  discard(std::unique_ptr<Database>(databases_[index].exchange(nullptr)));
}

void Store::free_discarded() {
  std::vector<std::shared_ptr<void>> garbage;
  const std::scoped_lock lock(discarded_mutex_);
  garbage.swap(discarded_);
}

void Store::swap_databases(std::size_t first, std::size_t second) {
  databases_[first] = databases_[second].exchange(databases_[first]);
}

}  // namespace redlin::impl
