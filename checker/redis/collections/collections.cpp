#include "checker/redis/collections/collections.h"

#include <algorithm>
#include <ranges>

#include "checker/redis/collections/element_projection.h"
#include "checker/redis/collections/element_search.h"
#include "checker/redis/collections/size_bounds.h"
#include "checker/redis/collections/step_order.h"

namespace redlin::collections {
namespace {

using checker::OperationId;

// How many steps of a key before and after a dead end are looked at, at effort 0.
constexpr std::size_t near_steps = 48;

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

std::vector<KeyTimeline*> Collections::timelines_of(checker::Cell cell, std::int64_t time) {
  const auto own = users().find(cell);
  if (own == users().end()) return {};
  const auto call_of = [&](OperationId step) { return planned_.schedule.span(step).call; };
  const auto& uses = own->second;
  const auto later = std::ranges::upper_bound(uses, time, {}, call_of);
  const std::span from(later == uses.begin() ? later : later - 1, uses.end());
  std::vector<KeyTimeline*> timelines;
  for (const auto& view : views_in(planned_, cell, from.first(std::min(from.size(), 8 * near_steps))))
    timelines.push_back(&timeline_of(cell, view));
  return timelines;
}

KeyTimeline& Collections::timeline_of(checker::Cell cell, const CollectionView& view) {
  if (const auto known = timelines_.find({cell, view}); known != timelines_.end()) return known->second;
  return timelines_
      .try_emplace({cell, view}, KeyFacts(planned_, cell, view, steps_that_may_use(planned_, cell)), budget_)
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
    for (KeyTimeline* timeline : timelines_of(dead_end.cells[index], dead_end.time)) {
      if (before <= dead_end.time) break;
      const auto near = timeline->steps_around(dead_end.time, near_steps << effort);
      const auto horizon =
          near.back() == timeline->steps().back() ? before : timeline->span(near.back()).call;
      consider(refute_by_likely_elements(*timeline, key_states_[dead_end.values[index]],
                                         {dead_end.due, near, std::min(before - 1, horizon), effort},
                                         budget_));
      if (before > dead_end.time)
        consider(refute_by_size(*timeline, timeline->span(near.front()).call, std::min(before - 1, horizon),
                                budget_));
    }
  }
  return earliest;
}

std::optional<checker::Violation> Collections::refute_anywhere() {
  constexpr std::size_t suspected_keys_max = 16;
  std::size_t suspected_keys = 0;
  for (const auto& [cell, steps] : users()) {
    for (const auto& view : views_in(planned_, cell, steps)) {
      const auto suspicions = scan_for_suspects(KeyFacts(planned_, cell, view, steps), budget_);
      if (!suspicions.empty() && ++suspected_keys > suspected_keys_max) return std::nullopt;
      if (auto violation = refute_suspects(cell, view, suspicions)) return violation;
    }
  }
  return std::nullopt;
}

std::optional<checker::Violation> Collections::refute_suspects(checker::Cell cell, const CollectionView& view,
                                                               std::span<const Suspicion> suspicions) {
  // A script's writes, which have no facts, can make every element of a valid history a suspect.
  constexpr std::size_t suspects_each_max = 256;
  for (const auto& [step, elements] : suspicions | std::views::take(suspects_each_max)) {
    KeyTimeline& timeline = timeline_of(cell, view);
    const ElementQuery query{elements, step, {&step, 1}, planned_.schedule.span(step).end};
    if (auto violation = refute_by_elements(timeline, query, budget_)) {
      violation->evidence = evidence_by_elements(timeline, query, violation->culprit, budget_);
      return violation;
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
    if (steps.size() < 3) continue;
    for (const auto& view : views_in(planned_, cell, steps)) {
      KeyFacts key(planned_, cell, view, steps);
      const bool is_list = view == CollectionView{Family::list};
      if (is_list) key.guess_with(probe_);
      add_read_order(key, budget_, order);
      if (is_list) add_push_order(key, guess, budget_, order);
      if (view.part == StreamPart::entries || view.part == StreamPart::unread)
        add_id_order(key, budget_, order);
    }
  }
  return order;
}

bool Collections::contradicts_later_reply(OperationId step, checker::Cell cell, checker::ValueId value) {
  const auto commands = commands_of(planned_, step);
  if (commands.size() != 1 || commands[0].args().size() < 3) return false;
  const auto name = commands[0][0];
  if (!is_word(name, "LSET") && !is_word(name, "LPUSH") && !is_word(name, "RPUSH")) return false;
  const auto& held = key_states_[value].value;
  const auto* list = held ? std::get_if<model::List>(&*held) : nullptr;
  if (list == nullptr) return false;
  auto sightings = sightings_.find(cell);
  if (sightings == sightings_.end()) {
    const KeyFacts key(planned_, cell, {Family::list}, steps_that_may_use(planned_, cell));
    sightings = sightings_.try_emplace(cell, key, budget_).first;
  }
  return sightings->second.contradict(commands[0].args(), planned_.schedule.span(step).end, *list);
}

// Those of the items at either end of a list.
std::vector<OperationId> Collections::origins_of(const checker::DeadEnd& dead_end) {
  constexpr std::size_t items_each_end = 3;
  std::vector<OperationId> origins;
  for (std::size_t index = 0; index < dead_end.cells.size(); ++index) {
    const auto& held = key_states_[dead_end.values[index]].value;
    const auto* list = held ? std::get_if<model::List>(&*held) : nullptr;
    for (std::size_t depth = 0; list != nullptr && depth < std::min(list->size(), items_each_end); ++depth) {
      const KeyTimeline& timeline = timeline_of(dead_end.cells[index], {Family::list});
      for (const auto place : {depth, list->size() - 1 - depth}) {
        for (const auto& mention : timeline.mentions_of((*list)[place]) | std::views::reverse) {
          const auto step = timeline.steps()[mention.index];
          if (!mention.adds || timeline.span(step).call > dead_end.time) continue;
          origins.push_back(step);
          break;
        }
      }
    }
  }
  return origins;
}

checker::ValueId Collections::reordered_for(OperationId step, checker::Cell cell, checker::ValueId value) {
  const auto& held = key_states_[value].value;
  const auto* list = held ? std::get_if<model::List>(&*held) : nullptr;
  if (list == nullptr || !knows(cell)) return value;
  auto reordered = reordered_for_pops(timeline_of(cell, {Family::list}), step, *list);
  if (!reordered) return value;
  model::KeyState key_state = key_states_[value];
  key_state.value = std::move(*reordered);
  return key_states_.intern(std::move(key_state));
}

}  // namespace redlin::collections
