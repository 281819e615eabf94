#include "checker/core/step_cache.h"

namespace redlin::checker {

void StepCache::insert(OperationId operation, const StepResult& outcome) {
  const auto fresh = static_cast<NodeId>(nodes_.size());
  auto rest = reads(outcome);
  if (roots_[operation] == absent) {
    roots_[operation] = fresh;
    rooted_.push_back(operation);
  }
  for (auto id = roots_[operation]; id != fresh; rest = rest.subspan(1)) {
    const auto& node = nodes_[id];
    if (node.is_leaf || rest.empty() || rest.front().cell != node.cell) {
      throw GiveUp{"a step of the model depends on more than the state"};
    }
    const auto value = rest.front().value;
    id = value == node.first_value ? id + 1 : edges_.try_emplace(edge_key(id, value), fresh).first->second;
  }
  for (const auto& read : rest) nodes_.push_back({false, read.cell, read.value, {}});
  nodes_.push_back({true, 0, 0, outcome});
}

std::uint64_t StepCache::bytes() const {
  constexpr std::size_t edge_bytes = 48;
  return bytes_of(nodes_) + bytes_of(reads_) + ((edges_.size() + cell_steps_.size()) * edge_bytes) +
         (2 * successors_.write_count() * sizeof(Write));
}

void StepCache::clear() {
  for (const auto operation : rooted_) roots_[operation] = absent;
  rooted_.clear();
  nodes_.resize(1);
  edges_.clear();
  cell_steps_.clear();
  successors_.truncate(0);
  reads_.clear();
}

}  // namespace redlin::checker
