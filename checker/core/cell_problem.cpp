#include "checker/core/cell_problem.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <limits>

namespace redlin::checker {

CellProblem::CellProblem(Problem& whole, const Schedule& schedule, Part part, std::span<const ValueId> held)
    : whole_(whole),
      part_(std::move(part)),
      held_(held),
      offset_(part_.from == std::numeric_limits<std::int64_t>::min() ? 0 : 1) {
  boost::unordered_flat_map<std::uint32_t, std::uint32_t> clients;
  for (const auto operation : part_.operations) {
    auto span = schedule.span(operation);
    span.client = clients.try_emplace(span.client, static_cast<std::uint32_t>(clients.size())).first->second;
    // It ends after the stretch, so it may depend on operations that were cut off. Treating it as lost allows
    // that.
    if (span.end > part_.to) span = {span.call, never, span.client, true};
    spans_.push_back(span);

    const auto footprint = whole.footprint(operation);
    const auto declared = std::ranges::find(footprint.accesses, part_.cell, &Access::cell);
    Step step{.access = footprint.everything && !footprint.eager ? Access::write(0) : *declared,
              .alone = !footprint.everything && footprint.accesses.size() == 1,
              .may_be_past = offset_ != 0 && span.call <= part_.from,
              .everything = footprint.everything};
    step.access.cell = 0;
    step.access.overwrites &= !step.may_be_past;
    // An operation on several cells may make this one's value unknown, so it conflicts with every other.
    if (!step.alone && step.access.changes != 0) step.access.observes = step.access.changes = Access::all;
    step.eager = step.access.changes == 0 || (step.alone && footprint.eager);
    steps_.push_back(step);
  }
}

void CellProblem::step(OperationId id, Cells& cells) {
  const auto& access = steps_[id].access;
  find_successors(id, access.overwrites ? 0 : cells.read(0) - offset_);
  if (access.changes == 0 && !values_.empty()) return cells.accept();
  for (const auto value : values_) {
    cells.write(0, value + offset_);
    cells.accept();
  }
}

void CellProblem::find_successors(OperationId id, ValueId value) {
  const auto operation = part_.operations[id];
  const auto& step = steps_[id];
  values_.clear();
  if (step.everything || (value == unknown && step.may_be_past)) return values_.push_back(unknown);
  if (value == unknown) return values_.push_back(whole_.value_after(operation, part_.cell).value_or(unknown));
  if (step.alone) {
    if (step_alone(operation, value)) return;
    if (step.access.changes != 0 && step.access.changes != Access::all) throw TooHard{};
    return values_.assign(1, unknown);
  }
  const auto after = whole_.step_on(operation, part_.cell, value);
  if (after.kind != CellStep::Kind::impossible)
    values_.push_back(after.kind == CellStep::Kind::unknown ? unknown : after.value);
  if (after.kind == CellStep::Kind::may_leave && after.value != value) values_.push_back(value);
}

// False if the step read another cell after all, or could not list all its outcomes.
bool CellProblem::step_alone(OperationId operation, ValueId value) {
  bool strayed = false;
  whole_.take_incompleteness();
  successors_.truncate(0);
  successors_.add(whole_, operation, [&](Cell cell) {
    strayed |= cell != part_.cell;
    return cell == part_.cell ? value : 0;
  });
  for (std::uint32_t successor = 0; successor < successors_.size(); ++successor)
    values_.push_back(value_left(successors_[successor], part_.cell, value));
  return !whole_.take_incompleteness() && !strayed;
}

void CellProblem::keep_only(std::span<const ValueId> live) {
  std::vector<ValueId> kept(held_.begin(), held_.end());
  for (const auto value : live) {
    if (value - offset_ != unknown) kept.push_back(value - offset_);
  }
  whole_.keep_only(kept);
}

Violation CellProblem::in_whole(const SearchResult& result, ValueId value) const {
  Violation violation{.culprit = part_.operations[result.culprit.value()], .on_one_cell = true};
  for (const auto& placement : result.order)
    violation.prefix.push_back(part_.operations[placement.operation]);
  if (value - offset_ != unknown && steps_[*result.culprit].alone) {
    violation.state.resize(part_.cell + 1);
    violation.state.back() = value - offset_;
  }
  return violation;
}

}  // namespace redlin::checker
