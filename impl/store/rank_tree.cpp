#include "impl/store/rank_tree.h"

#include <iterator>
#include <utility>

namespace redlin::impl {
namespace {

constexpr std::size_t node_items_max = 64;
constexpr std::size_t node_items_min = node_items_max / 4;

template <class Value>
auto position(std::vector<Value>& values, std::size_t index) {
  return values.begin() + static_cast<std::ptrdiff_t>(index);
}

// Moves the values from index `first` on to the end of `to`.
template <class Value>
void move_tail(std::vector<Value>& from, std::size_t first, std::vector<Value>& to) {
  if (first >= from.size()) return;
  to.insert(to.end(), std::make_move_iterator(position(from, first)), std::make_move_iterator(from.end()));
  from.erase(position(from, first), from.end());
}

// The part of `ranks` that falls to a child, counted from the child's own start.
Ranks share_of(Ranks ranks, std::size_t start, std::size_t count) {
  return {std::clamp(ranks.begin, start, start + count) - start,
          std::clamp(ranks.end, start, start + count) - start};
}

}  // namespace

void RankTree::insert(std::size_t rank, Item item) {
  if (root_.items.size() >= node_items_max) root_.adopt(0, std::exchange(root_, {}));
  root_.insert(rank, item);
}

void RankTree::erase(Ranks ranks) {
  root_.erase(ranks);
  while (root_.children.size() == 1) root_ = Node(std::move(root_.children.front()));
}

std::size_t RankTree::Node::count() const {
  return is_leaf() ? items.size() : std::accumulate(counts.begin(), counts.end(), std::size_t{0});
}

// A full child is split on the way down, so there is always room.
void RankTree::Node::insert(std::size_t rank, Item item) {
  if (is_leaf()) {
    items.insert(position(items, rank), item);
    return;
  }
  std::size_t index = 0;
  while (rank > counts[index]) rank -= counts[index++];
  if (children[index].items.size() >= node_items_max) split_child(index);
  if (rank > counts[index]) rank -= counts[index++];
  children[index].insert(rank, item);
  ++counts[index];
  if (rank == 0) items[index] = item;
}

void RankTree::Node::erase(Ranks ranks) {
  if (is_leaf()) {
    items.erase(position(items, ranks.begin), position(items, ranks.end));
    return;
  }
  std::size_t index = 0;
  std::size_t start = 0;
  while (index < counts.size() && start + counts[index] <= ranks.begin) start += counts[index++];
  const std::size_t first_touched = index;
  while (start < ranks.end) {
    const Ranks share = share_of(ranks, start, counts[index]);
    start += counts[index];
    if ((counts[index] -= share.size()) == 0) {
      remove_child(index);
    } else {
      children[index].erase(share);
      items[index] = children[index].items.front();
      ++index;
    }
  }
  // At most two children were cut and not removed.
  while (index-- > first_touched && children.size() > 1) {
    if (children[index].items.size() < node_items_min) merge_children(std::min(index, children.size() - 2));
  }
}

void RankTree::Node::walk(Ranks ranks, bool reverse, const Visitor& visit) const {
  if (is_leaf()) {
    // The members lie anywhere in memory, so fetch them side by side.
    for (std::size_t i = ranks.begin; i < ranks.end; ++i) __builtin_prefetch(items[i].member);
    for (std::size_t i = 0; i < ranks.size(); ++i)
      visit(*items[reverse ? ranks.end - 1 - i : ranks.begin + i].member);
    return;
  }
  const std::size_t total = reverse ? count() : 0;
  const Ranks ahead = reverse ? ranks.mirrored(total) : ranks;
  for (std::size_t i = 0, start = 0; start < ahead.end; ++i) {
    const std::size_t index = reverse ? children.size() - 1 - i : i;
    const Ranks share = share_of(ahead, start, counts[index]);
    if (share.size() > 0)
      children[index].walk(reverse ? share.mirrored(counts[index]) : share, reverse, visit);
    start += counts[index];
  }
}

void RankTree::Node::adopt(std::size_t index, Node child) {
  items.insert(position(items, index), child.items.front());
  counts.insert(position(counts, index), child.count());
  children.insert(position(children, index), std::move(child));
}

void RankTree::Node::remove_child(std::size_t index) {
  items.erase(position(items, index));
  counts.erase(position(counts, index));
  children.erase(position(children, index));
}

void RankTree::Node::split_child(std::size_t index) {
  Node& left = children[index];
  Node right;
  const std::size_t half = left.items.size() / 2;
  move_tail(left.items, half, right.items);
  move_tail(left.counts, half, right.counts);
  move_tail(left.children, half, right.children);
  counts[index] = left.count();
  adopt(index + 1, std::move(right));
}

void RankTree::Node::merge_children(std::size_t left) {
  Node& kept = children[left];
  Node& right = children[left + 1];
  move_tail(right.items, 0, kept.items);
  move_tail(right.counts, 0, kept.counts);
  move_tail(right.children, 0, kept.children);
  counts[left] += counts[left + 1];
  remove_child(left + 1);
  if (kept.items.size() > node_items_max) split_child(left);
}

}  // namespace redlin::impl
