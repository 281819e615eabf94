// The order of a sorted set: a B+ tree whose branches count their items, so that a rank takes logarithmic
// time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <vector>

#include "impl/store/entry.h"
#include "impl/store/ranks.h"

namespace redlin::impl {

// It holds a sequence, which the caller keeps sorted.
class RankTree {
 public:
  // The score is repeated here, so that a search reads a member only to break a tie.
  struct Item {
    double score;
    const Entry* member;
  };
  using Visitor = std::function<void(const Entry&)>;

  // How many items are `before`, which must hold for all up to some rank and for none after.
  template <class Predicate>
  [[nodiscard]] std::size_t count_before(const Predicate& before) const {
    std::size_t rank = 0;
    for (const Node* node = &root_;;) {
      const auto passed = std::ranges::partition_point(node->items, before) - node->items.begin();
      if (node->is_leaf() || passed == 0) return rank + static_cast<std::size_t>(passed);
      rank = std::accumulate(node->counts.begin(), node->counts.begin() + passed - 1, rank);
      node = &node->children[static_cast<std::size_t>(passed - 1)];
    }
  }

  void insert(std::size_t rank, Item item);
  // It reads no member, so they may be gone already.
  void erase(Ranks ranks);
  void walk(Ranks ranks, bool reverse, const Visitor& visit) const { root_.walk(ranks, reverse, visit); }

 private:
  // Only the root may be empty.
  struct Node {
    std::vector<Item> items;  // In a branch, the first of each child.
    std::vector<std::size_t> counts;
    std::vector<Node> children;

    [[nodiscard]] bool is_leaf() const { return children.empty(); }
    [[nodiscard]] std::size_t count() const;
    void insert(std::size_t rank, Item item);
    void erase(Ranks ranks);
    void walk(Ranks ranks, bool reverse, const Visitor& visit) const;

    void adopt(std::size_t index, Node child);
    void remove_child(std::size_t index);
    void split_child(std::size_t index);
    void merge_children(std::size_t left);
  };

  Node root_;
};

}  // namespace redlin::impl
