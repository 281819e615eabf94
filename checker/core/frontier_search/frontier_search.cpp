// Visits the ends of the operations in time order, and places each in every configuration that can take it.
// docs/algorithm.md says why each rule is sound.
#include <algorithm>

#include "checker/core/frontier_search/expansion.h"
#include "checker/core/searches.h"

namespace redlin::checker {
namespace {

class FrontierSearch {
 public:
  FrontierSearch(Problem& problem, const Schedule& schedule, Budget& budget, const Reductions& reductions,
                 ExpansionLimit expansion_limit)
      : state_{problem, schedule, budget, reductions}, expansion_(state_, expansion_limit) {
    for (std::uint32_t client = 0; client < first_cell_; ++client) {
      states_.set(client, rules_.arriving_at(client, schedule.first(client)));
    }
  }

  SearchResult run() {
    std::optional<OperationId> culprit;
    while (open_.ended_count() < schedule_.by_end().size() && !culprit) {
      state_.budget.spend([&] { return expansion_.bytes(); });
      steps_.tidy_up([&] { return states_.values_from(first_cell_); });
      const auto operation = schedule_.by_end()[open_.ended_count()];
      open_.advance_to(schedule_.span(operation).end);
      if (is_placed(operation) || place_alone(operation) || expansion_.place(operation)) {
        open_.end(operation);
      } else {
        culprit = operation;
      }
    }
    states_.choose_any();
    return {pointers_.read_back(schedule_.size()), culprit};
  }

 private:
  [[nodiscard]] bool is_placed(OperationId operation) const {
    const auto client = schedule_.span(operation).client;
    const auto position = schedule_.position(operation);
    const auto entry = states_[client];
    if (entry.group == no_group) return next_position(entry.value) > position;
    const auto& table = states_.table(entry.group);
    const auto column =
        static_cast<std::size_t>(std::ranges::find(table.columns, client) - table.columns.begin());
    for (auto at = column; at < table.values.size(); at += table.width()) {
      if (next_position(table.values[at]) <= position) return false;
    }
    return true;
  }

  [[nodiscard]] bool has_rivals(std::uint32_t client, const Footprint& footprint) const {
    if (footprint.everything || !open_.pending().everywhere().empty()) return true;
    for (const auto& access : footprint.accesses) {
      for (const auto& use : open_.pending().on(access.cell)) {
        if (use.client == client || !conflict(use.access, access)) continue;
        const auto progress = states_[use.client];
        if (progress.group != no_group || next_position(progress.value) <= use.position) return true;
      }
    }
    return false;
  }

  // The common case, which needs no table: nothing that the operation touches is in doubt or contended.
  bool place_alone(OperationId operation) {
    const auto& span = schedule_.span(operation);
    const auto position = schedule_.position(operation);
    const auto progress = states_[span.client];
    if (!reductions_.stubborn_sets || span.lost || progress.group != no_group ||
        progress.value != required_at(position) || !open_.was_called(operation)) {
      return false;
    }
    const auto footprint = problem_.footprint(operation);
    const auto is_uncertain = [&](Cell cell) { return states_[first_cell_ + cell].group != no_group; };
    if (std::ranges::any_of(footprint.accesses, is_uncertain, &Access::cell)) return false;
    const bool contended = has_rivals(span.client, footprint);
    if (contended && !(footprint.eager && reductions_.eager_placement)) return false;

    bool certain = true;
    const auto read = [&](Cell cell) {
      certain = certain && !is_uncertain(cell);
      return states_[first_cell_ + cell].value;
    };
    const auto outcome = steps_.step(operation, read, contended && reductions_.step_cache);
    if (!certain || outcome.successor_count != 1) return false;
    const auto writes = steps_.writes(outcome, 0);
    if (std::ranges::any_of(writes, is_uncertain, &Write::cell)) return false;
    for (const auto& write : writes) states_.set(first_cell_ + write.cell, write.value);
    states_.set(span.client, rules_.arriving_at(span.client, position + 1));
    pointers_.choose(pointers_.place(BackPointers::start, {operation, 0}));
    return true;
  }

  FrontierState state_;
  Problem& problem_ = state_.problem;
  const Schedule& schedule_ = state_.schedule;
  const Reductions& reductions_ = state_.reductions;
  Variable first_cell_ = state_.first_cell;
  const ProgressRules& rules_ = state_.rules;
  OpenOperations& open_ = state_.open;
  BackPointers& pointers_ = state_.pointers;
  FactoredStates& states_ = state_.states;
  StepCache& steps_ = state_.steps;
  Expansion expansion_;
};

}  // namespace

SearchResult frontier_search(Problem& problem, const Schedule& schedule, Budget& budget,
                             const Reductions& reductions, ExpansionLimit expansion_limit) {
  return FrontierSearch(problem, schedule, budget, reductions, expansion_limit).run();
}

}  // namespace redlin::checker
