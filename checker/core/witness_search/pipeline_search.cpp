#include "checker/core/witness_search/pipeline_search.h"

#include <algorithm>

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "checker/core/step_cache.h"
#include "checker/core/witness_search/order_prefix.h"

namespace redlin::checker {
namespace {

bool continues_pipeline(const Schedule& schedule, OperationId operation) {
  const auto& span = schedule.span(operation);
  const Position position = schedule.position(operation);
  return !span.lost && position > schedule.first(span.client) &&
         schedule.span(schedule.at(position - 1)).call == span.call;
}

// Depth first, trying the pipelines in the order in which they were sent.
class PipelineSearch {
 public:
  PipelineSearch(Problem& problem, const Schedule& schedule, const Budget& budget)
      : problem_(problem), schedule_(schedule), budget_(budget) {}

  std::optional<std::vector<Placement>> run(std::uint64_t tries_max) {
    std::optional<Placement> tried;  // The last move that was tried from here.
    while (!path_.is_complete()) {
      budget_.spend([&] { return problem_.value_bytes() + path_.bytes() + steps_.bytes(); });
      if (move_after(tried)) {
        tried = seen_.insert(hashes_.back()).second ? std::nullopt : std::optional(take_back());
      } else if (path_.length() > 0 && tries_ < tries_max) {
        tried = take_back();
      } else {
        return std::nullopt;
      }
    }
    return path_.take_order();
  }

 private:
  [[nodiscard]] auto rank(OperationId operation) const {
    return std::pair(schedule_.span(operation).call, operation);
  }

  void list_candidates() {
    candidates_.clear();
    for (std::uint32_t client = 0; client < schedule_.client_count(); ++client) {
      if (!path_.has_more(client) || schedule_.span(path_.next_of(client)).call > path_.now()) continue;
      if (continues_pipeline(schedule_, path_.next_of(client)))
        return candidates_.assign({path_.next_of(client)});
      candidates_.push_back(path_.next_of(client));
    }
    std::ranges::sort(candidates_, {}, [&](OperationId operation) { return rank(operation); });
  }

  bool move_after(const std::optional<Placement>& tried) {
    if (tried && tried->successor == OrderPrefix::left_out) return false;
    list_candidates();
    for (const OperationId operation : candidates_) {
      if (tried && rank(operation) < rank(tried->operation)) continue;
      ++tries_;
      const auto outcome = steps_.step(operation, [&](Cell cell) { return path_.value(cell); }, true);
      const std::uint32_t successor = tried && tried->operation == operation ? tried->successor + 1 : 0;
      if (successor >= outcome.successor_count) continue;
      place({operation, successor}, steps_.writes(outcome, successor));
      return true;
    }
    if (!schedule_.span(path_.due()).lost) return false;
    hashes_.push_back(hashes_.back() ^ hash_of(path_.due(), OrderPrefix::left_out, true));
    path_.leave_out(path_.due());
    return true;
  }

  static std::uint64_t hash_of(std::uint32_t subject, std::uint32_t value, bool is_operation) {
    return boost::hash<std::tuple<std::uint32_t, std::uint32_t, bool>>()({subject, value, is_operation});
  }

  void place(Placement placement, std::span<const Write> writes) {
    std::uint64_t hash = hashes_.back() ^ hash_of(placement.operation, 0, true);
    for (const auto& [cell, value] : writes)
      hash ^= hash_of(cell, path_.value(cell), false) ^ hash_of(cell, value, false);
    hashes_.push_back(hash);
    path_.place(placement, writes, true);
  }

  Placement take_back() {
    hashes_.pop_back();
    return path_.take_back().placement;
  }

  Problem& problem_;
  const Schedule& schedule_;
  Budget budget_;  // A copy, so that the other searches still have all their steps.
  StepCache steps_{problem_, schedule_.size(), 0};
  OrderPrefix path_{problem_, schedule_};
  std::vector<OperationId> candidates_;
  // Of what is placed and the values that it left, after each move. A collision only loses an order.
  std::vector<std::uint64_t> hashes_{0};
  boost::unordered_flat_set<std::uint64_t> seen_;
  std::uint64_t tries_ = 0;
};

}  // namespace

bool has_pipelines(const Schedule& schedule) {
  return std::ranges::any_of(schedule.by_call(),
                             [&](OperationId operation) { return continues_pipeline(schedule, operation); });
}

std::optional<std::vector<Placement>> order_whole_pipelines(Problem& problem, const Schedule& schedule,
                                                            const Budget& budget, std::uint64_t tries_max) {
  const auto clone = problem.clone();
  try {
    return PipelineSearch(clone ? *clone : problem, schedule, budget).run(tries_max);
  } catch (const GiveUp&) {
    return std::nullopt;
  }
}

}  // namespace redlin::checker
