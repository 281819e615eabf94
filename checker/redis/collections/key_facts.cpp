#include "checker/redis/collections/key_facts.h"

#include <algorithm>

namespace redlin::collections {
namespace {

using checker::OperationId;

bool selects_database(const Command& command) { return is_word(command[0], "SELECT"); }

}  // namespace

std::span<const Command> commands_of(const PlannedHistory& planned, OperationId step) {
  if (planned.plan.steps[step].kind >= PlannedStep::Kind::snapshot) return {};
  const FoldedStep& folded = planned.folded.steps[planned.plan.steps[step].folded];
  const Operation& operation = planned.history.operations[folded.operation];
  if (folded.role != FoldedStep::Role::action) return {};
  if (folded.detail == FoldedStep::none) return {&operation.command, 1};
  const model::Action& action = planned.folded.actions[folded.detail];
  if (action.kind == model::Action::Kind::command) return {&action.command, 1};
  const auto* replies = operation.reply ? operation.reply->as<Array>() : nullptr;
  const bool ran = !operation.reply || (replies != nullptr && replies->size() == action.queue.size());
  return ran ? action.queue : std::span<const Command>();
}

std::vector<OperationId> steps_that_may_use(const PlannedHistory& planned, checker::Cell cell) {
  std::vector<OperationId> steps;
  for (const auto step : planned.schedule.by_call()) {
    const auto footprint = planned.plan.footprint(step);
    if (footprint.everything || std::ranges::count(footprint.accesses, cell, &checker::Access::cell) > 0)
      steps.push_back(step);
  }
  return steps;
}

std::vector<CollectionView> views_in(const PlannedHistory& planned, checker::Cell cell,
                                     std::span<const OperationId> steps) {
  // Each costs a pass over the steps.
  constexpr std::size_t views_max = 17;
  const auto name = planned.plan.cells.key(cell).name;
  std::vector<CollectionView> views;
  for (const OperationId step : steps) {
    for (const Command& command : commands_of(planned, step)) {
      if (std::ranges::count(command.args().subspan(1), name) == 0) continue;
      for (const auto& view : views_of(command.args())) {
        if (view.part == StreamPart::none && views.empty()) return {view};
        if (view.part != StreamPart::none && std::ranges::count(views, view) == 0) views.push_back(view);
        if (views.size() == views_max) return views;
      }
    }
  }
  return views;
}

void KeyFacts::add_facts_of(OperationId step, Facts& facts, bool with_reply) const {
  using Kind = PlannedStep::Kind;
  const PlannedStep& planned = planned_.plan.steps[step];
  // An expired field is gone for some commands and there for others, which no fact can say.
  if (view_.family == Family::hash && planned_.plan.fields_may_expire[cell_]) return add_rewrite(facts);
  // Once a key is rewritten, a client that waits for it may time out although it holds data.
  if (planned.kind == Kind::snapshot || (planned.kind == Kind::time_out && may_be_rewritten_)) return;
  if (planned.kind == Kind::restart) return add_rewrite(facts);
  const FoldedStep& folded = planned_.folded.steps[planned.folded];
  const auto commands = commands_of(planned_, step);
  if (folded.role == FoldedStep::Role::unjudgeable || std::ranges::any_of(commands, selects_database))
    return add_rewrite(facts);
  if (commands.empty()) return;

  const auto* action = folded.detail != FoldedStep::none ? &planned_.folded.actions[folded.detail] : nullptr;
  const Reply* replies = with_reply ? observed_reply(planned_.history.operations[folded.operation]) : nullptr;
  if (replies != nullptr && action != nullptr && action->kind == model::Action::Kind::transaction)
    replies = replies->as<Array>()->data();
  const auto footprint = planned_.plan.footprint(step);
  const auto is_change = [&](const checker::Access& access) {
    return access.cell == cell_ && access.changes != 0;
  };
  const auto key = planned_.plan.cells.key(cell_);
  KeyCommand command{.key = key.name,
                     .in_same_database = key.database == (action != nullptr ? action->database : 0),
                     .phase = planned.kind == Kind::attempt ? PopPhase::attempt
                              : planned.ends_wait()         ? PopPhase::end
                                                            : PopPhase::whole,
                     .may_be_rewritten = may_be_rewritten_};
  for (std::size_t index = 0; index < commands.size(); ++index) {
    command.args = commands[index].args();
    command.reply = replies != nullptr ? replies + index : nullptr;
    // Only the footprint knows whether a script may write.
    if (collection_family(command.args) || (footprint.everything && !footprint.eager) ||
        std::ranges::any_of(footprint.accesses, is_change)) {
      add_facts(command, view_, facts);
      if (probe_ != nullptr) probe_->add_likely_facts(command, facts);
    }
  }
}

}  // namespace redlin::collections
