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

void Store::swap_databases(std::size_t first, std::size_t second) {
  databases_[first] = databases_[second].exchange(databases_[first]);
}

}  // namespace redlin::impl
