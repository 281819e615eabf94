#include "checker/core/frontier_search/back_pointers.h"

#include <algorithm>

#include "checker/core/budget.h"

namespace redlin::checker {

BackPointer BackPointers::split(std::span<const BackPointer> rows) {
  const auto first = static_cast<std::uint32_t>(split_rows_.size());
  split_rows_.insert(split_rows_.end(), rows.begin(), rows.end());
  return add(Kind::split, first, 0);
}

std::vector<Placement> BackPointers::read_back(std::size_t operation_count) {
  const auto follow = [&](BackPointer node) { nodes_[node].chosen = true; };
  std::ranges::for_each(chosen_, follow);
  std::vector<Placement> order;
  order.reserve(operation_count);
  std::vector<bool> placed(operation_count);
  for (auto id = nodes_.size() - 1; id > start; --id) {
    const auto node = nodes_[id];
    if (!node.chosen) continue;
    follow(node.kind == Kind::split ? split_rows_[node.first + node.second] : node.first);
    if (node.kind == Kind::join) follow(node.second);
    if (node.kind == Kind::part) nodes_[node.first].second += node.second;
    if (node.kind == Kind::place && !placed[node.second]) {
      placed[node.second] = true;
      order.push_back({node.second, node.successor});
    }
  }
  std::ranges::reverse(order);
  return order;
}

std::uint64_t BackPointers::bytes() const { return bytes_of(nodes_) + bytes_of(split_rows_); }

}  // namespace redlin::checker
