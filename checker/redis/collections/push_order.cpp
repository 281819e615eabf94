#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "checker/redis/collections/step_order.h"

namespace redlin::collections {
namespace {

using checker::OperationId;

class PushOrder {
 public:
  PushOrder(const KeyFacts& key, const DraftOrder& draft, std::vector<checker::Precedence>& order)
      : key_(key), draft_(draft), order_(order) {}

  void add_push(OperationId step, const Fact& fact) {
    const auto* puts = std::get_if<fact::Puts>(&fact);
    if (puts == nullptr || key_.span(step).lost) return;
    const auto index = static_cast<std::uint32_t>(pushes_.size());
    pushes_.push_back({step, puts->side});
    const auto [known, is_new] = by_element_.try_emplace(puts->element, Copies{index, index, index});
    if (!is_new) pushes_[std::exchange(known->second.last, index)].next_copy = index;
  }

  // Copies of one item are assumed to leave in the order in which they came.
  void add_sighting(OperationId step, const Fact& fact) {
    if (const auto* shows = std::get_if<fact::Shows>(&fact); shows != nullptr && shows->rows.size() > 1)
      return add_listing(step, *shows);
    const auto* removes = std::get_if<fact::Removes>(&fact);
    const auto found = removes != nullptr ? by_element_.find(removes->element) : by_element_.end();
    if (found == by_element_.end() || found->second.next_taken == no_push) return;
    Push& push = pushes_[found->second.next_taken];
    found->second.next_taken = push.next_copy;
    found->second.taken_by = std::max(found->second.taken_by, key_.span(step).end);
    push.taker = step;
    push.taken_from = removes->is_pop ? removes->side : Side::anywhere;
  }

  void compare_pushes() {
    find_runs();
    // One item stands for all that a step pushes.
    const auto repeats = std::ranges::unique(pushes_, {}, &Push::step);
    pushes_.erase(repeats.begin(), repeats.end());
    std::vector<const Push*> open;
    for (const Push& push : pushes_) {
      std::erase_if(
          open, [&](const Push* other) { return key_.span(other->step).end < key_.span(push.step).call; });
      for (const Push* other : std::span(open).last(std::min(open.size(), overlapping_max))) {
        if (!race(*other, push)) continue;
        compare(*other, push);
        compare(push, *other);
      }
      open.push_back(&push);
    }
  }

 private:
  static constexpr std::uint32_t no_push = ~std::uint32_t{0};
  struct Push {
    OperationId step = 0;
    Side side = Side::anywhere;
    Side taken_from = Side::anywhere;
    std::optional<OperationId> taker;
    std::uint32_t next_copy = no_push;
    std::uint32_t seen_before = no_push;  // The item on its right in the last listing.
    // The call of the last listing that had it outermost. No other push ended before that and came after it.
    std::int64_t newest_at = std::numeric_limits<std::int64_t>::min();
    bool has_left_neighbour = false;
    std::uint32_t run = no_push;
  };
  struct Run {
    std::int64_t first_end = checker::never;
    std::int64_t last_call = std::numeric_limits<std::int64_t>::min();
  };
  struct Copies {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    std::uint32_t next_taken = 0;
    std::int64_t taken_by =
        std::numeric_limits<std::int64_t>::min();  // When the earlier ones were surely gone.
  };

  [[nodiscard]] bool race(const Push& one, const Push& other) const {
    return one.side == other.side && one.side != Side::anywhere &&
           overlap(key_.span(one.step), key_.span(other.step));
  }

  // The push of the copy that a read saw, if only one can have been there.
  [[nodiscard]] std::uint32_t push_seen_by(const checker::Span& read, std::string_view element) const {
    const auto found = by_element_.find(element);
    if (found == by_element_.end()) return no_push;
    const auto& [first, last, next_taken, taken_by] = found->second;
    if (first == last) return first;
    if (next_taken == no_push || taken_by >= read.call) return no_push;
    const auto later = pushes_[next_taken].next_copy;
    return later == no_push || key_.span(pushes_[later].step).call > read.end ? next_taken : no_push;
  }

  void add_listing(OperationId step, const fact::Shows& shows) {
    auto left = no_push;
    for (const auto& row : shows.rows) {
      const auto right = push_seen_by(key_.span(step), row.element);
      if (right == no_push) continue;
      pushes_[right].has_left_neighbour |= left != no_push;
      if (left != no_push && std::exchange(pushes_[left].seen_before, right) != right &&
          race(pushes_[left], pushes_[right]))
        stands_nearer(pushes_[left], pushes_[right], Side::left, false);
      const bool is_newest = pushes_[right].side == Side::left
                                 ? shows.none_before && &row == &shows.rows.front()
                                 : shows.none_after && &row == &shows.rows.back();
      if (is_newest) pushes_[right].newest_at = key_.span(step).call;
      left = right;
    }
  }

  // Finds the runs of items that were seen side by side.
  void find_runs() {
    for (std::uint32_t index = 0; index < pushes_.size(); ++index) {
      if (pushes_[index].run != no_push || pushes_[index].has_left_neighbour) continue;
      Run& run = runs_.emplace_back();
      for (auto at = index; at != no_push && pushes_[at].run == no_push; at = pushes_[at].seen_before) {
        pushes_[at].run = runs_.size() - 1;
        run.first_end = std::min(run.first_end, key_.span(pushes_[at].step).end);
        run.last_call = std::max({run.last_call, key_.span(pushes_[at].step).call, pushes_[at].newest_at});
      }
    }
  }

  // A push that is not in a run came before all of it, or after all of it.
  void compare_runs(const Push& one, const Push& other) {
    if (one.taker || other.taker || one.run == other.run || one.run == no_push || other.run == no_push)
      return;
    const Run& earlier = runs_[one.run];
    const Run& later = runs_[other.run];
    if (earlier.first_end < later.last_call && later.first_end >= earlier.last_call)
      order_.push_back({one.step, other.step, true});
  }

  // An item stood nearer than another to the side that it was taken from, if the other was there.
  void compare(const Push& taken, const Push& other) {
    if (taken.taken_from == Side::anywhere) return compare_runs(taken, other);
    const auto& pop = key_.span(taken.taker.value());
    if (taken.taken_from == taken.side && key_.span(other.step).end >= pop.call) return;
    if (!other.taker) return stands_nearer(taken, other, taken.taken_from, true);
    const auto& other_pop = key_.span(*other.taker);
    if (pop.client == other_pop.client ? *taken.taker < *other.taker : pop.end < other_pop.call) {
      stands_nearer(taken, other, taken.taken_from, false);
    } else if (overlap(pop, other_pop) && other.taken_from == taken.taken_from &&
               draft_.ranks[*taken.taker] < draft_.ranks[*other.taker]) {
      // A draft that pushed them one way and had to pop them the other has shown that to be needed.
      const bool was_nearer =
          (draft_.ranks[taken.step] > draft_.ranks[other.step]) == (taken.taken_from == taken.side);
      stands_nearer(taken, other, taken.taken_from, was_nearer || draft_.ranks[*other.taker] >= draft_.size);
    }
  }

  void stands_nearer(const Push& nearer, const Push& further, Side side, bool is_guess) {
    order_.push_back(side == nearer.side ? checker::Precedence{further.step, nearer.step, is_guess}
                                         : checker::Precedence{nearer.step, further.step, is_guess});
  }

  const KeyFacts& key_;
  const DraftOrder& draft_;
  std::vector<checker::Precedence>& order_;
  std::vector<Push> pushes_;  // By call.
  std::vector<Run> runs_;
  boost::unordered_flat_map<std::string_view, Copies, model::ItemHash> by_element_;
};

}  // namespace

void add_push_order(const KeyFacts& key, const DraftOrder& draft, checker::Budget& budget,
                    std::vector<checker::Precedence>& order) {
  PushOrder pushes(key, draft, order);
  key.for_each_fact(budget, [&](auto index, const Fact& fact) { pushes.add_push(key.steps()[index], fact); });
  key.for_each_fact(budget,
                    [&](auto index, const Fact& fact) { pushes.add_sighting(key.steps()[index], fact); });
  pushes.compare_pushes();
}

std::optional<model::List> reordered_for_pops(KeyTimeline& timeline, OperationId step, model::List list) {
  // That of the last push that may have come before the pop.
  const auto push_of = [&](std::string_view element) {
    checker::Span push{};
    for (const auto& mention : timeline.mentions_of(element) | std::views::take(overlapping_max)) {
      const auto writer = timeline.steps()[mention.index];
      if (mention.adds && timeline.span(writer).call <= timeline.span(step).end) push = timeline.span(writer);
    }
    return push;
  };
  bool moved = false;
  std::size_t taken = 0;
  for (const Fact& fact : timeline.facts_of(step)) {
    const auto* pop = std::get_if<fact::Removes>(&fact);
    if (pop == nullptr || !pop->is_pop) continue;
    const auto at = [&](std::size_t depth) {
      return pop->side == Side::left ? depth : list.size() - 1 - depth;
    };
    const auto own = push_of(pop->element);
    auto depth = taken;
    while (depth < list.size() && list[at(depth)] != pop->element && overlap(push_of(list[at(depth)]), own))
      ++depth;
    if (depth == list.size() || list[at(depth)] != pop->element) break;
    if (depth > taken) {
      const auto to = at(taken);
      list.erase(at(depth));
      list.insert(to, std::string(pop->element));
      moved = true;
    }
    ++taken;
  }
  return moved ? std::optional(std::move(list)) : std::nullopt;
}

}  // namespace redlin::collections
