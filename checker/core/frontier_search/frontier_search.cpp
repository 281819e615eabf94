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
      state_.problem.note_progress(operation);
      open_.advance_to(schedule_.span(operation).end);
      if (is_placed(operation) || expansion_.place(operation)) {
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

  FrontierState state_;
  const Schedule& schedule_ = state_.schedule;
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
