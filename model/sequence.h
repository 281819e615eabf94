// An immutable sequence whose copies share their nodes, so that a checker can keep many versions of a big
// collection. Copying and hashing take O(1), and each update O(log n). Equal contents are equal and hash
// alike, whatever updates led to them. Copies may be used from different threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace redlin::model {

// Counts an item's bytes while it exists, unless they are few. Sharing hides the size of a set of versions,
// so this total is how a checker learns that long items are filling the memory.
class LongItemTally {
 public:
  explicit LongItemTally(std::size_t bytes) : bytes_(bytes >= long_bytes_min ? bytes : 0) {
    if (bytes_ != 0) total_bytes_ += bytes_;
  }
  LongItemTally(LongItemTally&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
  ~LongItemTally() {
    if (bytes_ != 0) total_bytes_ -= bytes_;
  }

  // Of all the sequences and strings of the process.
  static std::size_t total_bytes() { return total_bytes_; }

 private:
  static constexpr std::size_t long_bytes_min = 256;
  static inline std::atomic<std::size_t> total_bytes_ = 0;
  std::size_t bytes_;
};

// `Hasher` maps an item to 64 well-mixed bits. Its bytes_of(), if it has one, gives an item's length.
template <class Item, class Hasher>
class Sequence {
 public:
  [[nodiscard]] std::size_t size() const { return size_of(root_); }
  [[nodiscard]] bool empty() const { return !root_; }
  [[nodiscard]] std::uint64_t hash() const { return root_ ? root_->hash : 0; }

  const Item& operator[](std::size_t index) const {
    const Node* node = root_.get();
    while (index != size_of(node->left)) {
      if (index < size_of(node->left)) {
        node = node->left.get();
      } else {
        index -= size_of(node->left) + 1;
        node = node->right.get();
      }
    }
    return node->entry.item;
  }

  // The items from `begin` up to but not including `end`.
  [[nodiscard]] std::vector<Item> slice(std::size_t begin, std::size_t end) const {
    std::vector<Item> items;
    items.reserve(end - begin);
    collect(root_, 0, begin, end, items);
    return items;
  }
  [[nodiscard]] std::vector<Item> items() const { return slice(0, size()); }

  // How many items satisfy `is_before`, given that all of those come first.
  template <class Predicate>
  [[nodiscard]] std::size_t count_before(Predicate is_before) const {
    std::size_t count = 0;
    for (const Node* node = root_.get(); node != nullptr;) {
      const bool before = is_before(node->entry.item);
      if (before) count += size_of(node->left) + 1;
      node = (before ? node->right : node->left).get();
    }
    return count;
  }

  // For how many of their first items the two agree, going by hashes.
  [[nodiscard]] std::size_t common_length(const Sequence& other) const {
    const std::size_t limit = std::min(size(), other.size());
    const auto agree = [&](std::size_t length) {
      return hash_of_first(length) == other.hash_of_first(length);
    };
    if (agree(limit)) return limit;
    std::size_t length = 0;
    for (std::size_t step = std::bit_floor(limit); step > 0; step /= 2) {
      if (length + step < limit && agree(length + step)) length += step;
    }
    return length;
  }

  void insert(std::size_t index, Item item) { root_ = inserted(root_, index, entry_of(std::move(item))); }
  void push_back(Item item) { insert(size(), std::move(item)); }
  void replace(std::size_t index, Item item) { root_ = replaced(root_, index, entry_of(std::move(item))); }
  void erase(std::size_t index) { root_ = erased(root_, index); }

  bool operator==(const Sequence& other) const {
    return root_ == other.root_ ||
           (size() == other.size() && hash() == other.hash() && same_items(root_, other.root_));
  }

 private:
  struct Node;
  using Tree = boost::intrusive_ptr<const Node>;
  struct Entry {
    Item item;
    std::uint64_t hash = 0;
  };
  // A weight-balanced tree. Its hash is a polynomial in `base` over the items, so ignores its shape.
  // A node is copied for each level of each update, so it is kept small enough for the allocator's quick
  // lists.
  struct Node : boost::intrusive_ref_counter<Node> {
    Node(Tree&& before, Entry&& own, Tree&& after)
        : size(size_of(before) + 1 + size_of(after)),
          left(std::move(before)),
          right(std::move(after)),
          entry(std::move(own)),
          hash((left ? left->hash * base : 0) + entry.hash),
          power((left ? left->power : 1) * base),
          tally(bytes_of(entry.item)) {
      if (!right) return;
      hash = hash * right->power + right->hash;
      power *= right->power;
    }

    std::uint32_t size;
    Tree left;
    Tree right;
    Entry entry;
    std::uint64_t hash;
    std::uint64_t power;  // base to the power of size.
    LongItemTally tally;
  };
  static constexpr std::uint64_t base = 0x9e3779b97f4a7c15U;

  static std::size_t size_of(const Tree& tree) { return tree ? tree->size : 0; }

  [[nodiscard]] std::uint64_t hash_of_first(std::size_t count) const {
    std::uint64_t hash = 0;
    for (const Node* node = root_.get(); count > 0;) {
      if (count <= size_of(node->left)) {
        node = node->left.get();
        continue;
      }
      if (node->left) hash = hash * node->left->power + node->left->hash;
      hash = hash * base + node->entry.hash;
      count -= size_of(node->left) + 1;
      node = node->right.get();
    }
    return hash;
  }

  static Entry entry_of(Item item) {
    const std::uint64_t hash = Hasher{}(item);
    return {std::move(item), hash};
  }

  static std::size_t bytes_of(const Item& item) {
    if constexpr (requires { Hasher::bytes_of(item); }) return Hasher::bytes_of(item);
    return 0;
  }

  static Tree join(Tree left, Entry entry, Tree right) {
    return Tree(new Node(std::move(left), std::move(entry), std::move(right)));
  }

  // Joins sides that are at most one update out of balance. The ratios 3 and 2 are Hirai and Yamamoto's.
  static Tree balance(Tree left, const Entry& entry, Tree right) {
    const auto weight = [](const Tree& tree) { return size_of(tree) + 1; };
    if (weight(right) > 3 * weight(left)) {
      const Tree& inner = right->left;
      if (weight(inner) < 2 * weight(right->right)) {
        return join(join(left, entry, inner), right->entry, right->right);
      }
      return join(join(left, entry, inner->left), inner->entry,
                  join(inner->right, right->entry, right->right));
    }
    if (weight(left) > 3 * weight(right)) {
      const Tree& inner = left->right;
      if (weight(inner) < 2 * weight(left->left))
        return join(left->left, left->entry, join(inner, entry, right));
      return join(join(left->left, left->entry, inner->left), inner->entry, join(inner->right, entry, right));
    }
    return join(std::move(left), entry, std::move(right));
  }

  static Tree inserted(const Tree& tree, std::size_t index, Entry entry) {
    if (!tree) return join(nullptr, std::move(entry), nullptr);
    const std::size_t here = size_of(tree->left);
    if (index <= here)
      return balance(inserted(tree->left, index, std::move(entry)), tree->entry, tree->right);
    return balance(tree->left, tree->entry, inserted(tree->right, index - here - 1, std::move(entry)));
  }

  static Tree replaced(const Tree& tree, std::size_t index, Entry entry) {
    const std::size_t here = size_of(tree->left);
    if (index == here) return join(tree->left, std::move(entry), tree->right);
    if (index < here) return join(replaced(tree->left, index, std::move(entry)), tree->entry, tree->right);
    return join(tree->left, tree->entry, replaced(tree->right, index - here - 1, std::move(entry)));
  }

  static Tree erased(const Tree& tree, std::size_t index) {
    const std::size_t here = size_of(tree->left);
    if (index < here) return balance(erased(tree->left, index), tree->entry, tree->right);
    if (index > here) return balance(tree->left, tree->entry, erased(tree->right, index - here - 1));
    if (!tree->right) return tree->left;
    const Node* next = tree->right.get();
    while (next->left) next = next->left.get();
    return balance(tree->left, next->entry, erased(tree->right, 0));
  }

  // `first` is the index of the tree's first item.
  static void collect(const Tree& tree, std::size_t first, std::size_t begin, std::size_t end,
                      std::vector<Item>& items) {
    if (!tree) return;
    const std::size_t here = first + size_of(tree->left);
    if (begin < here) collect(tree->left, first, begin, end, items);
    if (begin <= here && here < end) items.push_back(tree->entry.item);
    if (here + 1 < end) collect(tree->right, here + 1, begin, end, items);
  }

  // What is left to compare: a whole subtree, or only the item of its root.
  struct Piece {
    const Node* node = nullptr;
    bool whole = true;
    [[nodiscard]] std::size_t weight() const { return whole ? node->size : 0; }
  };

  using Pieces = boost::container::small_vector<Piece, 64>;

  static void open_last(Pieces& pieces) {
    const Node* node = pieces.back().node;
    pieces.pop_back();
    if (node->right) pieces.push_back({node->right.get(), true});
    pieces.push_back({node, false});
    if (node->left) pieces.push_back({node->left.get(), true});
  }

  // Compares trees of one size, and skips the subtrees that they share.
  static bool same_items(const Tree& first, const Tree& second) {
    if (first->size == 1) return first->entry.item == second->entry.item;
    Pieces ours{{first.get(), true}};
    Pieces theirs{{second.get(), true}};
    while (!ours.empty()) {
      const Piece our = ours.back();
      const Piece their = theirs.back();
      const bool shared = our.node == their.node && our.whole == their.whole;
      if (!shared && (our.whole || their.whole)) {
        open_last(our.weight() >= their.weight() ? ours : theirs);
        continue;
      }
      if (!shared && our.node->entry.item != their.node->entry.item) return false;
      ours.pop_back();
      theirs.pop_back();
    }
    return true;
  }

  Tree root_;
};

}  // namespace redlin::model
