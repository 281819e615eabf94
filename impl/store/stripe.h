// One lock, and who watches or waits on the keys that it guards.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "impl/store/database.h"
#include "impl/store/hash_table.h"
#include "impl/store/lock.h"

namespace redlin::impl {

// A key name, in every database. The name and its hash may be read without the lock.
struct TrackedName {
  std::string name;
  std::uint64_t hash = 0;
  [[nodiscard]] std::string_view key() const { return name; }
};

// A write only counts itself here, so it costs the same however many clients watch.
struct WatchedName : TrackedName {
  WatchedName* next = nullptr;
  std::size_t watch_count = 0;
  std::array<std::uint64_t, database_count> writes{};
};

class Waiter;

struct AwaitedName : TrackedName {
  struct Place {
    Waiter* waiter;
    std::size_t database;
  };
  AwaitedName* next = nullptr;
  std::list<Place> queue;  // Oldest first.
};

// A new node is `spare`, if there is one.
template <class Node>
Node& find_or_add(HashTable<Node>& table, std::string_view name, std::uint64_t hash,
                  std::unique_ptr<Node>&& spare = nullptr) {
  if (Node* found = table.find(name, hash)) return *found;
  std::unique_ptr<Node> fresh = spare ? std::move(spare) : std::make_unique<Node>();
  fresh->name = name;
  fresh->hash = hash;
  return *table.insert(std::move(fresh), hash);
}

// A name stays in its table only while it has a watcher, or a waiter.
struct alignas(64) Stripe {
  Lock lock;
  HashTable<WatchedName> watched;
  HashTable<AwaitedName> awaited;
};

}  // namespace redlin::impl
