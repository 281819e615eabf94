#include "checker/redis/clock/step_groups.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace redlin {
namespace {

class StepGrouper {
 public:
  StepGrouper(const History& history, const Folded& folded, const Plan& plan)
      : history_(history), folded_(folded), plan_(plan), leaders_(plan.cells.size() + 1) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
  }

  StepGroups run(const std::vector<bool>& needs_clock) {
    StepGroups result;
    StepGroup members;
    StepGroup shared;
    for (checker::OperationId id = 0; id < plan_.steps.size(); ++id) {
      const PlannedStep& step = plan_.steps[id];
      if (step.everything && may_write_everything(step)) shared.push_back(id);
      if (step.everything || is_missing_script(observed_reply(operation(step)))) continue;
      if (loads_code(id)) result.loaders.push_back(id);
      join_keys(id);
      members.push_back(id);
    }
    std::map<checker::Cell, std::size_t> group_of;
    for (const checker::OperationId id : members) {
      if (needs_clock[plan_.steps[id].folded]) group_of.emplace(join_keys(id), group_of.size());
    }
    result.groups.assign(group_of.size(), shared);
    for (const checker::OperationId id : members) {
      if (const auto group = group_of.find(join_keys(id)); group != group_of.end())
        result.groups[group->second].push_back(id);
    }
    for (StepGroup& group : result.groups)
      std::ranges::sort(group, {},
                        [&](checker::OperationId id) { return std::pair(plan_.spans[id].call, id); });
    return result;
  }

 private:
  [[nodiscard]] const Operation& operation(const PlannedStep& step) const {
    return history_.operations[folded_.steps[step.folded].operation];
  }

  [[nodiscard]] bool may_write_everything(const PlannedStep& step) const {
    if (step.kind >= PlannedStep::Kind::snapshot) return true;
    const CommandSpec* spec = find_command(operation(step).command.args());
    return spec != nullptr && (spec->has(CommandSpec::writes) || spec->name == "EXEC");
  }

  // The first step to load each script, and every step that changes the functions.
  bool loads_code(checker::OperationId id) {
    bool loads = false;
    for (const checker::Access& access : plan_.footprint(id).accesses) {
      if (access.changes == 0 || !plan_.cells.holds_code(access.cell)) continue;
      loads |= loaded_.insert(access.cell).second || plan_.cells.key(access.cell) == model::libraries_key;
    }
    return loads;
  }

  checker::Cell leader_of(checker::Cell cell) {
    while (leaders_[cell] != cell) cell = leaders_[cell] = leaders_[leaders_[cell]];
    return cell;
  }

  // Returns the cell that stands for the step's keys. One past the last stands for no key.
  checker::Cell join_keys(checker::OperationId id) {
    std::optional<checker::Cell> leader;
    for (const checker::Access& access : plan_.footprint(id).accesses) {
      if (plan_.cells.holds_code(access.cell) || plan_.subscribers.has(access.cell)) continue;
      const checker::Cell own = leader_of(access.cell);
      leader = leaders_[own] = leader.value_or(own);
    }
    return leader.value_or(plan_.cells.size());
  }

  const History& history_;
  const Folded& folded_;
  const Plan& plan_;
  std::vector<checker::Cell> leaders_;  // A union-find forest of the cells.
  std::set<checker::Cell> loaded_;
};

}  // namespace

StepGroups group_steps(const History& history, const Folded& folded, const Plan& plan,
                       const std::vector<bool>& needs_clock) {
  return StepGrouper(history, folded, plan).run(needs_clock);
}

}  // namespace redlin
