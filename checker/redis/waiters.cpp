#include "checker/redis/waiters.h"

#include <algorithm>

#include "model/step.h"

namespace redlin {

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
  const bool is_list = std::holds_alternative<model::List>(*key_state.value);
  if (!is_list && !std::holds_alternative<model::SortedSet>(*key_state.value)) return checker::never;
  const auto waits = waits_.find({key, is_list ? Family::list : Family::sorted_set});
  if (waits == waits_.end()) return checker::never;
  // A wait that may have ended at that very instant proves nothing.
  const auto first = std::ranges::upper_bound(waits->second, time_ns, {}, &TimedOutWait::lasted_until_ns);
  return first != waits->second.end() ? first->arrived_by_ns : checker::never;
}

}  // namespace redlin
