#include "checker/redis/collections/collections.h"

#include <algorithm>
#include <ranges>

#include "checker/redis/collections/element_projection.h"
#include "checker/redis/collections/element_search.h"
#include "checker/redis/collections/size_bounds.h"
#include "checker/redis/collections/step_order.h"
#include "checker/redis/collections/suspect_scan.h"

namespace redlin::collections {
namespace {

using checker::OperationId;

// How many steps of a key before and after a dead end are looked at, at effort 0.
constexpr std::size_t near_steps = 48;

// That of the first of the steps to use the key as a collection.
std::optional<Family> family_in(const PlannedHistory& planned, checker::Cell cell,
                                std::span<const OperationId> steps) {
  const auto name = planned.plan.cells.key(cell).name;
  for (const OperationId step : steps) {
    for (const Command& command : commands_of(planned, step)) {
      const auto family = collection_family(command.args());
      if (family && std::ranges::count(command.args().subspan(1), name) > 0) return family;
    }
  }
  return std::nullopt;
}

}  // namespace

const std::map<checker::Cell, std::vector<OperationId>>& Collections::users() {
  if (users_) return *users_;
  auto& users = users_.emplace();
  const auto is_for_collection = [](const Command& command) {
    return collection_family(command.args()).has_value();
  };
  for (const auto step : planned_.schedule.by_call()) {
    if (std::ranges::none_of(commands_of(planned_, step), is_for_collection)) continue;
    for (const auto& access : planned_.plan.footprint(step).accesses) {
      if (planned_.plan.cells.key(access.cell).database >= 0) users.try_emplace(access.cell);
    }
  }
  for (const auto step : planned_.schedule.by_call()) {
    for (const auto& access : planned_.plan.footprint(step).accesses) {
      if (const auto known = users.find(access.cell); known != users.end()) known->second.push_back(step);
    }
  }
  return users;
}

KeyTimeline* Collections::timeline_of(checker::Cell cell, std::int64_t time) {
  const auto own = users().find(cell);
  if (own == users().end()) return nullptr;
  const auto call_of = [&](OperationId step) { return planned_.schedule.span(step).call; };
  const auto& uses = own->second;
  const auto later = std::ranges::upper_bound(uses, time, {}, call_of);
  const auto family = family_in(planned_, cell, {later == uses.begin() ? later : later - 1, uses.end()});
  if (!family) return nullptr;
  if (const auto known = timelines_.find({cell, *family}); known != timelines_.end()) return &known->second;
  return &timelines_
              .try_emplace({cell, *family},
                           KeyFacts(planned_, cell, *family, steps_that_may_use(planned_, cell)), budget_)
              .first->second;
}

std::optional<checker::Violation> Collections::refute(const checker::DeadEnd& dead_end, std::int64_t before,
                                                      std::uint32_t effort) {
  std::optional<checker::Violation> earliest;
  const auto consider = [&](std::optional<checker::Violation> violation) {
    if (!violation) return;
    before = planned_.schedule.span(violation->culprit).end;
    checker::supersede(earliest, std::move(*violation));
  };
  for (std::size_t index = 0; index < dead_end.cells.size() && before > dead_end.time; ++index) {
    KeyTimeline* timeline = timeline_of(dead_end.cells[index], dead_end.time);
    if (timeline == nullptr) continue;
    const auto near = timeline->steps_around(dead_end.time, near_steps << effort);
    const auto horizon = near.back() == timeline->steps().back() ? before : timeline->span(near.back()).call;
    consider(refute_by_likely_elements(*timeline, key_states_[dead_end.values[index]],
                                       {dead_end.due, near, std::min(before - 1, horizon), effort}, budget_));
    if (before > dead_end.time)
      consider(refute_by_size(*timeline, timeline->span(near.front()).call, std::min(before - 1, horizon),
                              budget_));
  }
  return earliest;
}

std::optional<checker::Violation> Collections::refute_anywhere() {
  // A script's writes, which have no facts, can make every element of a valid history a suspect.
  constexpr std::size_t suspects_each_max = 256;
  constexpr std::size_t suspected_keys_max = 16;
  std::size_t suspected_keys = 0;
  for (const auto& [cell, steps] : users()) {
    const auto family = family_in(planned_, cell, steps);
    if (!family) continue;
    const auto suspicions = scan_for_suspects(KeyFacts(planned_, cell, *family, steps), budget_);
    if (!suspicions.empty() && ++suspected_keys > suspected_keys_max) break;
    for (const auto& [step, elements] : suspicions | std::views::take(suspects_each_max)) {
      const auto end = planned_.schedule.span(step).end;
      KeyTimeline* timeline = timeline_of(cell, end);
      if (timeline == nullptr) break;
      const ElementQuery query{elements, step, {&step, 1}, end};
      if (auto violation = refute_by_elements(*timeline, query, budget_)) {
        violation->evidence = evidence_by_elements(*timeline, query, violation->culprit, budget_);
        return violation;
      }
    }
  }
  return std::nullopt;
}

std::vector<checker::Precedence> Collections::precedences(std::span<const checker::Placement> draft) {
  // With no draft, a request is guessed to run when it is sent.
  DraftOrder guess{std::vector<std::uint32_t>(planned_.schedule.size()), draft.size()};
  std::uint32_t rank = draft.size();
  for (const auto step : planned_.schedule.by_call()) guess.ranks[step] = rank++;
  for (rank = 0; rank < draft.size(); ++rank) guess.ranks[draft[rank].operation] = rank;
  std::vector<checker::Precedence> order;
  for (const auto& [cell, steps] : users()) {
    const auto family = steps.size() >= 3 ? family_in(planned_, cell, steps) : std::nullopt;
    if (!family) continue;
    KeyFacts key(planned_, cell, *family, steps);
    if (family == Family::list) key.guess_with(probe_);
    add_read_order(key, budget_, order);
    if (family == Family::list) add_push_order(key, guess, budget_, order);
  }
  return order;
}

checker::ValueId Collections::reordered_for(OperationId step, checker::Cell cell, checker::ValueId value) {
  const auto& held = key_states_[value].value;
  const auto* list = held ? std::get_if<model::List>(&*held) : nullptr;
  KeyTimeline* timeline = list != nullptr ? timeline_of(cell, planned_.schedule.span(step).end) : nullptr;
  auto reordered = timeline != nullptr ? reordered_for_pops(*timeline, step, *list) : std::nullopt;
  if (!reordered) return value;
  model::KeyState key_state = key_states_[value];
  key_state.value = std::move(*reordered);
  return key_states_.intern(std::move(key_state));
}

}  // namespace redlin::collections
