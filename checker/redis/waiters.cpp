#include "checker/redis/waiters.h"

#include <algorithm>

#include "model/step.h"
#include "model/stream/stream_state.h"

namespace redlin {
namespace {

// The groups of a stream that have an entry for a waiting reader.
std::vector<std::string_view> groups_with_news(const model::Value& value) {
  std::vector<std::string_view> names;
  const auto* stream = std::get_if<model::Stream>(&value);
  if (stream == nullptr) return names;
  const auto& groups = stream->state().groups.in_order();
  for (std::size_t at = 0; at < groups.size(); ++at) {
    if (stream->state().surely_has_news_for(groups[at])) names.emplace_back(groups[at].name);
  }
  return names;
}

}  // namespace

TimedOutWait wait_of(const Operation& pop) {
  const auto lasted_ns = static_cast<std::uint64_t>(pop.return_ns) - static_cast<std::uint64_t>(pop.call_ns);
  // A reply that came too soon is refused by the model.
  const auto wait_ns = static_cast<std::int64_t>(
      std::min(lasted_ns, static_cast<std::uint64_t>(model::least_wait_ns(pop.command.args()))));
  return {.arrived_by_ns = pop.return_ns - wait_ns, .lasted_until_ns = pop.call_ns + wait_ns};
}

void TimedOutWaiters::finish() {
  for (auto& [key, waits] : waits_) {
    std::ranges::sort(waits, {}, &TimedOutWait::lasted_until_ns);
    for (std::size_t i = waits.size() - 1; i > 0; --i)
      waits[i - 1].arrived_by_ns = std::min(waits[i - 1].arrived_by_ns, waits[i].arrived_by_ns);
  }
}

std::int64_t TimedOutWaiters::taken_by_ns(checker::Cell key, const model::KeyState& key_state,
                                          std::int64_t time_ns) const {
  if (!key_state.value || key_state.wakes_nobody) return checker::never;
  if (std::holds_alternative<model::List>(*key_state.value))
    return arrived_by_ns({key, Family::list, {}}, time_ns);
  if (std::holds_alternative<model::SortedSet>(*key_state.value))
    return arrived_by_ns({key, Family::sorted_set, {}}, time_ns);
  std::int64_t earliest_ns = checker::never;
  for (const std::string_view group : groups_with_news(*key_state.value))
    earliest_ns = std::min(earliest_ns, arrived_by_ns({key, Family::stream, group}, time_ns));
  return earliest_ns;
}

std::int64_t TimedOutWaiters::arrived_by_ns(const Awaited& awaited, std::int64_t time_ns) const {
  const auto waits = waits_.find(awaited);
  if (waits == waits_.end()) return checker::never;
  // A wait that may have ended at that very instant proves nothing.
  const auto first = std::ranges::upper_bound(waits->second, time_ns, {}, &TimedOutWait::lasted_until_ns);
  return first != waits->second.end() ? first->arrived_by_ns : checker::never;
}

bool still_feeds_waiters(const model::KeyState& before, const model::KeyState& after) {
  return before.value && after.value && before.value->index() == after.value->index() &&
         !after.wakes_nobody &&
         std::ranges::includes(groups_with_news(*after.value), groups_with_news(*before.value));
}

void GroupWaits::finish() {
  for (auto& [group, waits] : waits_) {
    std::ranges::sort(waits, {}, &Wait::call_ns);
    std::int64_t latest_ns = waits.front().end_ns;
    for (Wait& wait : waits) wait.latest_end_ns = latest_ns = std::max(latest_ns, wait.end_ns);
  }
}

std::vector<std::string_view> GroupWaits::during(std::string_view key, std::string_view group,
                                                 std::int64_t from_ns, std::int64_t until_ns) const {
  std::vector<std::string_view> consumers;
  const auto waits = waits_.find({key, group});
  if (waits == waits_.end()) return consumers;
  for (auto wait = std::ranges::lower_bound(waits->second, from_ns, {}, &Wait::latest_end_ns);
       wait != waits->second.end() && wait->call_ns <= until_ns; ++wait) {
    if (wait->end_ns >= from_ns && std::ranges::count(consumers, wait->consumer) == 0)
      consumers.push_back(wait->consumer);
  }
  return consumers;
}

}  // namespace redlin
