// A chained hash table that owns its nodes. One of 16 bytes serves for a stripe's keys and for a set.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "impl/store/hash.h"
#include "impl/store/random.h"

namespace redlin::impl {

// A Node has `Node* next` and `key()`. Nodes never move. A visitor must not insert or erase.
template <class Node>
class HashTable {
 public:
  HashTable() = default;
  ~HashTable() {
    if (!empty()) clear();
  }
  HashTable(const HashTable&) = delete;
  HashTable& operator=(const HashTable&) = delete;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  [[nodiscard]] Node* find(std::string_view key, std::uint64_t hash) const {
    Node* node = empty() ? nullptr : bucket(hash);
    while (node != nullptr && node->key() != key) node = node->next;
    return node;
  }

  // What find() reads first and second, for a prefetch. The table must not be empty.
  [[nodiscard]] const void* bucket_address(std::uint64_t hash) const {
    return static_cast<const void*>(&bucket(hash));
  }
  [[nodiscard]] const void* node_address(std::uint64_t hash) const { return bucket(hash); }

  // The table must come to hold about as many, or sampling will be slow.
  void reserve(std::size_t count) {
    if (count > bucket_count_)
      resize(std::max(buckets_min, std::bit_ceil(static_cast<std::uint32_t>(count))));
  }

  // The key must be absent.
  Node* insert(std::unique_ptr<Node> node, std::uint64_t hash) {
    if (size_ == bucket_count_) resize(std::max(buckets_min, 2 * bucket_count_));
    node->next = bucket(hash);
    ++size_;
    return bucket(hash) = node.release();
  }

  // Gives the node back, for a caller who has a use for it.
  std::unique_ptr<Node> erase(const Node* node, std::uint64_t hash) {
    Node** link = &bucket(hash);
    while (*link != node) link = &(*link)->next;
    std::unique_ptr<Node> erased(std::exchange(*link, node->next));
    --size_;
    // Sampling and scanning need the buckets to stay reasonably full.
    if (bucket_count_ > buckets_min && size_ < bucket_count_ / 8)
      resize(std::max(buckets_min, bucket_count_ / 4));
    return erased;
  }

  void swap(HashTable& other) noexcept {
    std::swap(buckets_, other.buckets_);
    std::swap(bucket_count_, other.bucket_count_);
    std::swap(size_, other.size_);
  }

  void clear() {
    for_each([](const Node& node) { delete &node; });
    buckets_.reset();
    bucket_count_ = size_ = 0;
  }

  template <class Visitor>
  void for_each(Visitor&& visit) const {
    for (std::size_t i = 0; i < bucket_count_; ++i) {
      // The nodes lie anywhere in memory, so fetch the first two of each chain ahead.
      if (i + (2 * prefetch_distance) < bucket_count_) {
        prefetch_node(buckets_[i + (2 * prefetch_distance)]);
        if (const Node* first = buckets_[i + prefetch_distance]) prefetch_node(first->next);
      }
      visit_chain(buckets_[i], visit);
    }
  }

  // Visits one bucket and returns the next cursor, which is 0 at the end. Cursors count from the high bit
  // down, so the buckets already visited remain so when the table doubles or halves between calls.
  template <class Visitor>
  std::uint32_t scan(std::uint32_t cursor, Visitor&& visit) const {
    if (empty()) return 0;
    cursor &= bucket_count_ - 1;
    visit_chain(buckets_[cursor], visit);
    std::uint32_t bit = bucket_count_ / 2;
    for (; (cursor & bit) != 0; bit /= 2) cursor ^= bit;
    return cursor | bit;
  }

  // The table must not be empty.
  Node& sample(Random& random) const {
    for (;;) {
      Node* chosen = bucket(random.next());
      if (chosen == nullptr) continue;
      std::size_t seen = 1;
      for (Node* node = chosen->next; node != nullptr; node = node->next) {
        if (random.below(++seen) == 0) chosen = node;
      }
      // Keeping a chain in proportion to its length makes all but very long ones fair.
      if (random.below(fair_chain_max) < seen) return *chosen;
    }
  }

 private:
  static constexpr std::uint32_t buckets_min = 4;
  static constexpr std::size_t fair_chain_max = 3;
  static constexpr std::size_t prefetch_distance = 16;

  [[nodiscard]] Node*& bucket(std::uint64_t hash) const { return buckets_[hash & (bucket_count_ - 1)]; }

  // Even a small node often straddles two cache lines.
  [[gnu::always_inline]] static void prefetch_node(const Node* node) {
    if (node == nullptr) return;
    __builtin_prefetch(node);
    __builtin_prefetch(reinterpret_cast<const char*>(node) + 23);
  }

  template <class Visitor>
  static void visit_chain(Node* node, Visitor& visit) {
    while (node != nullptr) visit(*std::exchange(node, node->next));
  }

  void resize(std::uint32_t bucket_count) {
    auto buckets = std::make_unique<Node*[]>(bucket_count);
    for_each([&](Node& node) {
      node.next = std::exchange(buckets[hash_bytes(node.key()) & (bucket_count - 1)], &node);
    });
    buckets_ = std::move(buckets);
    bucket_count_ = bucket_count;
  }

  std::unique_ptr<Node*[]> buckets_;
  std::uint32_t bucket_count_ = 0;  // Zero or a power of two.
  std::uint32_t size_ = 0;
};

}  // namespace redlin::impl
