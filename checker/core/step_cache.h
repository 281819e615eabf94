// Remembers what a step did for the values that it read.
//
// A step reads one cell, and its value decides which it reads next. So each operation has a tree whose
// edges are values and whose leaves are outcomes.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/budget.h"
#include "checker/core/successors.h"

namespace redlin::checker {

// Valid until the cache is cleared.
struct StepResult {
  std::uint32_t first_successor = 0;
  std::uint32_t successor_count = 0;  // None: the reply does not fit.
  std::uint32_t first_read = 0;
  std::uint32_t read_count = 0;
};

class StepCache {
 public:
  // `size_max` is how many reads and successors tidy_up() lets it hold.
  StepCache(Problem& problem, std::size_t operation_count, std::size_t size_max)
      : problem_(problem), size_max_(size_max), roots_(operation_count) {}

  // `read` gives a cell's value. An outcome that will not be asked for again need not be remembered.
  template <class Read>
  StepResult step(OperationId operation, Read read, bool remember) {
    for (auto id = roots_[operation]; id != absent;) {
      const auto& node = nodes_[id];
      if (node.is_leaf) return node.outcome;
      const auto value = read(node.cell);
      if (value == node.first_value) {
        id = id + 1;
      } else {
        const auto edge = edges_.find(edge_key(id, value));
        id = edge == edges_.end() ? absent : edge->second;
      }
    }
    return run(operation, read, remember);
  }

  CellStep step_on(OperationId operation, Cell cell, ValueId value) {
    const auto [known, is_new] = cell_steps_.try_emplace({edge_key(operation, value), cell});
    if (is_new) known->second = problem_.step_on(operation, cell, value);
    return known->second;
  }

  [[nodiscard]] std::span<const Write> writes(const StepResult& outcome, std::uint32_t successor) const {
    return successors_[outcome.first_successor + successor];
  }
  [[nodiscard]] std::span<const Write> reads(const StepResult& outcome) const {
    return std::span(reads_).subspan(outcome.first_read, outcome.read_count);
  }

  [[nodiscard]] std::uint64_t bytes() const;
  void clear();

  // Call it often, at a point where no StepResult is in use. When enough garbage has gathered, it drops all
  // of the problem's values but those that `live` returns. It then returns true, as their numbers may be
  // reused.
  template <class Live>
  bool tidy_up(Live live) {
    const bool collects = collector_.is_due();
    if (collects || reads_.size() + successors_.size() > size_max_) clear();
    if (collects) collector_.keep_only(live());
    return collects;
  }

 private:
  using NodeId = std::uint32_t;
  // The node after it in nodes_ is its child for `first_value`; other children are in edges_.
  struct Node {
    bool is_leaf = false;
    Cell cell = 0;
    ValueId first_value = 0;
    StepResult outcome;
  };
  static constexpr NodeId absent = 0;

  static std::uint64_t edge_key(NodeId node, ValueId value) { return (std::uint64_t{node} << 32U) | value; }

  template <class Read>
  StepResult run(OperationId operation, Read& read, bool remember) {
    StepResult outcome{successors_.size(), 0, static_cast<std::uint32_t>(reads_.size()), 0};
    ++run_count_;
    outcome.successor_count = successors_.add(problem_, operation, [&](Cell cell) {
      const auto value = read(cell);
      if (cell >= last_read_in_.size()) last_read_in_.resize(cell + 1);
      if (last_read_in_[cell] != run_count_) reads_.push_back({cell, value});
      last_read_in_[cell] = run_count_;
      return value;
    });
    outcome.read_count = static_cast<std::uint32_t>(reads_.size()) - outcome.first_read;
    if (remember) insert(operation, outcome);
    return outcome;
  }
  void insert(OperationId operation, const StepResult& outcome);

  Problem& problem_;
  std::size_t size_max_;
  Collector collector_{problem_};
  std::vector<NodeId> roots_;
  std::vector<OperationId> rooted_;
  std::vector<Node> nodes_{Node{}};
  boost::unordered_flat_map<std::uint64_t, NodeId> edges_;
  boost::unordered_flat_map<std::pair<std::uint64_t, Cell>, CellStep> cell_steps_;
  Successors successors_;
  std::vector<Write> reads_;
  std::vector<std::uint64_t> last_read_in_;
  std::uint64_t run_count_ = 0;
};

}  // namespace redlin::checker
