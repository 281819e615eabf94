// Overlapping enqueues can go in either order, so a queue that holds n such pairs has 2^n states. This search
// leaves their order open: its state is the set of enqueues whose elements are in the queue, and a dequeue
// may take any of them that no other precedes in real time. Every valid order is a run of this search. Given
// a run, the order of its dequeues fixes that of the enqueues.

#include <algorithm>
#include <deque>

#include "checker/core/single_object/single_object.h"
#include "checker/library/models/lookahead.h"
#include "redlin/detail/shortcuts.h"
#include "redlin/detail/values.h"
#include "redlin/value_pool.h"

namespace redlin::checker::detail {
namespace {

using QueueKind = QueueCall::Kind;

// A set of enqueues, by their rank in call order, as the bounds of its runs: {2, 5} holds 2, 3 and 4.
using Runs = std::vector<std::uint32_t>;

struct HashRuns {
  std::uint64_t operator()(const Runs& runs) const { return hash_of(runs); }
};

Runs toggled(Runs runs, std::uint32_t rank) {
  for (const auto bound : {rank, rank + 1}) {
    const auto at = std::lower_bound(runs.begin(), runs.end(), bound);
    if (at != runs.end() && *at == bound) {
      runs.erase(at);
    } else {
      runs.insert(at, bound);
    }
  }
  return runs;
}

class QueueProblem final : public Problem {
 public:
  QueueProblem(std::span<const QueueCall> calls, Element count, std::span<const Span> spans)
      : calls_(calls),
        spans_(spans),
        ranks_(calls.size()),
        enqueue_counts_(count),
        dequeue_counts_(count),
        claim_counts_(count) {
    for (OperationId id = 0; id < calls.size(); ++id) {
      const auto [kind, element] = calls[id];
      // An enqueue conflicts only with the dequeues of its own element, since an open enqueue precedes no
      // other.
      const auto aspect = static_cast<std::uint8_t>(2U << (element % 7));
      constexpr std::uint8_t front = 1;
      if (kind == QueueKind::enqueue) {
        ranks_[id] = static_cast<std::uint32_t>(enqueues_.size());
        enqueues_.push_back(id);
        ++enqueue_counts_[element];
        accesses_.push_back({.observes = 0, .changes = aspect});
      } else if (kind == QueueKind::dequeue) {
        ++dequeue_counts_[element];
        if (!spans[id].lost) ++claim_counts_[element];
        accesses_.push_back({.observes = static_cast<std::uint8_t>(aspect | front), .changes = front});
      } else {
        accesses_.push_back(kind == QueueKind::dequeue_nothing ? Access::read(0) : Access::write(0));
      }
    }
    // A lost enqueue whose element no reply shows is never needed.
    dispensable_ = dispensable(spans, [&](OperationId id) {
      return calls[id].kind == QueueKind::enqueue && dequeue_counts_[calls[id].element] == 0;
    });
  }

  [[nodiscard]] bool dequeues_too_many() const {
    return !std::equal(claim_counts_.begin(), claim_counts_.end(), enqueue_counts_.begin(),
                       std::less_equal());
  }

  [[nodiscard]] std::span<const Span> spans() const override { return spans_; }

  [[nodiscard]] Footprint footprint(OperationId id) const override {
    const auto [kind, element] = calls_[id];
    const bool no_choice =
        kind == QueueKind::dequeue && enqueue_counts_[element] == 1 && dequeue_counts_[element] == 1;
    return {.accesses = {&accesses_[id], 1}, .eager = no_choice || kind == QueueKind::dequeue_nothing};
  }

  void step(OperationId id, Cells& cells) override {
    const auto& inside = states_[cells.read(0)];
    moves(id, inside, [&](std::optional<std::uint32_t> rank) {
      if (rank) cells.write(0, states_.intern(toggled(inside, *rank)));
      runs_max_ = std::max(runs_max_, inside.size());
      cells.accept();
    });
  }

  [[nodiscard]] std::size_t value_count() const override { return states_.size(); }
  [[nodiscard]] std::uint64_t value_bytes() const override { return states_.size() * (64 + 4 * runs_max_); }
  void keep_only(std::span<const ValueId> live) override { states_.keep_only(live); }

  // Turns a run into an order of a true queue, by placing each enqueue only when it can wait no longer.
  // Absent when the run is too ambiguous to follow.
  [[nodiscard]] std::optional<std::vector<OperationId>> true_order(
      const std::vector<OperationId>& run) const {
    const auto moved = follow(run);
    if (!moved) return std::nullopt;
    std::vector<OperationId> line;
    std::vector<bool> listed(enqueues_.size());
    for (const bool leaving : {true, false}) {
      for (std::size_t i = 0; i < run.size(); ++i) {
        const auto rank = (*moved)[i];
        if (!rank || listed[*rank] || leaving == (calls_[run[i]].kind == QueueKind::enqueue)) continue;
        listed[*rank] = true;
        line.push_back(enqueues_[*rank]);
      }
    }
    std::vector<std::int64_t> deadlines(line.size() + 1, never);
    for (auto i = line.size(); i-- > 0;) deadlines[i] = std::min(deadlines[i + 1], spans_[line[i]].end);

    std::vector<OperationId> order;
    std::size_t entered = 0;
    std::size_t left = 0;
    for (std::size_t i = 0; i < run.size(); ++i) {
      if (calls_[run[i]].kind == QueueKind::enqueue) continue;
      if ((*moved)[i]) ++left;
      while (entered < left || deadlines[entered] < spans_[run[i]].call) order.push_back(line[entered++]);
      order.push_back(run[i]);
    }
    order.insert(order.end(), line.begin() + static_cast<std::ptrdiff_t>(entered), line.end());
    return order;
  }

 private:
  // Calls `emit` for each way in which the operation fits, with the enqueue that enters or leaves, if any.
  template <class Emit>
  void moves(OperationId id, const Runs& inside, const Emit& emit) const {
    const auto [kind, element] = calls_[id];
    if (kind == QueueKind::enqueue) {
      if (!dispensable_[id]) emit(ranks_[id]);
      return;
    }
    if (inside.empty() && kind != QueueKind::dequeue) emit(std::nullopt);
    if (kind == QueueKind::dequeue_nothing) return;
    auto first_end = never;
    for (std::size_t run = 0; run < inside.size(); run += 2) {
      for (auto rank = inside[run]; rank < inside[run + 1]; ++rank) {
        const auto enqueue = enqueues_[rank];
        if (spans_[enqueue].call > first_end) return;
        first_end = std::min(first_end, spans_[enqueue].end);
        const auto front = calls_[enqueue].element;
        const bool spare = claim_counts_[front] < enqueue_counts_[front];
        if (kind == QueueKind::dequeue_unknown ? spare : front == element) emit(rank);
      }
    }
  }

  // For each operation of a run, the enqueue that it moved.
  [[nodiscard]] std::optional<std::vector<std::optional<std::uint32_t>>> follow(
      const std::vector<OperationId>& run) const {
    constexpr std::size_t spare_nodes_max = 4'000'000;
    struct Node {
      std::size_t parent;
      std::optional<std::uint32_t> rank;
    };
    std::deque<Node> nodes(1);
    std::map<Runs, std::size_t> layer{{{}, 0}};
    for (const auto id : run) {
      decltype(layer) next;
      for (const auto& entry : layer) {
        moves(id, entry.first, [&](std::optional<std::uint32_t> rank) {
          if (next.emplace(rank ? toggled(entry.first, *rank) : entry.first, nodes.size()).second) {
            nodes.push_back({entry.second, rank});
          }
        });
      }
      if (next.empty() || nodes.size() > run.size() + spare_nodes_max) return std::nullopt;
      layer = std::move(next);
    }
    std::vector<std::optional<std::uint32_t>> moved(run.size());
    auto node = layer.begin()->second;
    for (auto i = run.size(); i-- > 0; node = nodes[node].parent) moved[i] = nodes[node].rank;
    return moved;
  }

  std::span<const QueueCall> calls_;
  std::span<const Span> spans_;
  std::vector<Access> accesses_;
  std::vector<OperationId> enqueues_;  // By rank.
  std::vector<std::uint32_t> ranks_;
  std::vector<std::uint32_t> enqueue_counts_;
  std::vector<std::uint32_t> dequeue_counts_;
  std::vector<std::uint32_t> claim_counts_;  // Of the dequeues that are not lost.
  std::vector<bool> dispensable_;
  ValuePool<Runs, HashRuns> states_;
  std::size_t runs_max_ = 0;
};

Verdict judge_queue(std::span<const QueueCall> calls, Element count, std::span<const Span> spans,
                    const Options& options) {
  QueueProblem problem(calls, count, spans);
  if (problem.dequeues_too_many()) return Violation{};
  // Enqueues differ in what precedes them.
  const auto alike = [&](auto left, auto right) {
    return calls[left].kind != QueueKind::enqueue && calls[left].kind == calls[right].kind &&
           calls[left].element == calls[right].element;
  };
  auto verdict = search_single_object(problem, options, {alike});
  if (auto* violation = std::get_if<Violation>(&verdict)) {
    violation->prefix = problem.true_order(violation->prefix).value_or(std::vector<OperationId>{});
  } else if (auto* passed = std::get_if<Linearizable>(&verdict)) {
    auto order = problem.true_order(passed->witness);
    if (!order) return Undecided{"too many elements may be the one that was dequeued"};
    passed->witness = *std::move(order);
  }
  return verdict;
}

}  // namespace

Verdict search_queue(std::span<const QueueCall> calls, Element count, std::span<const Span> spans,
                     const Options& options) {
  return judge_with_lookahead(spans, options, [&](std::span<const Span> judged, const Options& share) {
    return judge_queue(calls, count, judged, share);
  });
}

}  // namespace redlin::checker::detail
