#include "checker/core/projection.h"

#include <algorithm>

#include "checker/core/cell_problem.h"

namespace redlin::checker {

Projections::Projections(const Problem& problem, const Schedule& schedule, Budget& budget,
                         const Reductions& reductions)
    : schedule_(schedule), budget_(budget), reductions_(reductions) {
  for (const auto operation : schedule.by_call()) {
    const auto footprint = problem.footprint(operation);
    if (footprint.everything && !footprint.eager) {
      everywhere_.push_back(operation);
      continue;
    }
    for (const auto& access : footprint.accesses) {
      if (access.cell >= by_cell_.size()) by_cell_.resize(access.cell + 1);
      by_cell_[access.cell].push_back(operation);
    }
    if (!footprint.everything && footprint.accesses.empty() && !schedule.span(operation).lost)
      without_cells_.push_back(operation);
  }
  std::ranges::sort(without_cells_, [&](auto left, auto right) { return schedule.ends_before(left, right); });
}

std::optional<Violation> Projections::refute_near(Problem& problem, Cell cell, std::int64_t time,
                                                  std::size_t reach, std::span<const ValueId> held) {
  if (cell >= by_cell_.size()) return std::nullopt;
  const auto call_of = [&](OperationId operation) { return schedule_.span(operation).call; };
  const auto& operations = by_cell_[cell];
  const auto middle =
      static_cast<std::size_t>(std::ranges::upper_bound(operations, time, {}, call_of) - operations.begin());
  Stretch stretch;
  if (middle > reach) stretch.from = call_of(operations[middle - reach]);
  if (middle + reach < operations.size()) stretch.to = call_of(operations[middle + reach]);
  return refute(problem, cell, stretch, held);
}

std::optional<Violation> Projections::refute_without_cells(Problem& problem) {
  Successors successors;
  for (; !without_cells_.empty(); without_cells_.pop_front()) {
    const auto operation = without_cells_.front();
    bool looked = false;
    const auto look = [&](Cell /*cell*/) {
      looked = true;
      return ValueId{0};
    };
    problem.take_incompleteness();
    if (successors.add(problem, operation, look) == 0 && !looked && !problem.take_incompleteness())
      return Violation{.culprit = operation, .on_one_cell = true};
  }
  return std::nullopt;
}

std::optional<Violation> Projections::refute_any(Problem& problem) {
  auto earliest = refute_without_cells(problem);
  // Each projection includes every operation that may change any cell. With many of those, projecting every
  // cell would take quadratic time.
  constexpr std::size_t copies_each_max = 8;
  if (everywhere_.size() * by_cell_.size() > copies_each_max * schedule_.size()) return earliest;
  for (Cell cell = 0; cell < by_cell_.size(); ++cell) {
    auto refutation = refute(problem, cell, {.to = earliest ? schedule_.span(earliest->culprit).end : never},
                             earliest ? std::span(earliest->state) : std::span<ValueId>());
    if (refutation && (!earliest || schedule_.ends_before(refutation->culprit, earliest->culprit)))
      earliest = std::move(refutation);
  }
  return earliest;
}

std::optional<Violation> Projections::refute(Problem& problem, Cell cell, Stretch stretch,
                                             std::span<const ValueId> held) {
  std::vector<OperationId> operations;
  for (const auto* source : {&by_cell_[cell], &everywhere_}) {
    for (const auto operation : *source) {
      const auto& span = schedule_.span(operation);
      if (span.call > stretch.to) break;
      if (span.end >= stretch.from) operations.push_back(operation);
    }
  }
  std::ranges::sort(operations);
  CellProblem projection(problem, schedule_, {cell, std::move(operations), stretch.from, stretch.to}, held);
  const Schedule schedule(projection.spans());
  try {
    const auto result = frontier_search(projection, schedule, budget_, reductions_, modest_expansions);
    if (!result.culprit) return std::nullopt;
    WitnessReplay replay(projection, schedule, budget_);
    const auto state = replay.finish(result);
    if (!state) return std::nullopt;
    return projection.in_whole(result, value_in(*state, 0));
  } catch (const TooHard&) {
    return std::nullopt;
  }
}

}  // namespace redlin::checker
