#include "checker/redis/collections/suspect_scan.h"

#include <algorithm>
#include <utility>

namespace redlin::collections {
namespace {

using checker::OperationId;

// What is done to one element. An optional write counts only where it helps.
struct ElementUse {
  std::int64_t first_put_call = checker::never;
  std::int64_t copies = 0;  // Put, less popped.
  std::size_t puts = 0;
  OperationId put = 0;  // The last.
  Side put_at = Side::anywhere;
  std::optional<OperationId> pop;  // The last to end.
  Side popped_from = Side::anywhere;
  std::int64_t gone_by = checker::never;  // The end of its removal.
};

class SuspectScan {
 public:
  explicit SuspectScan(const KeyFacts& key) : key_(key) {}

  void add_write(OperationId step, const Fact& fact) {
    const auto& span = key_.span(step);
    if (const auto* puts = std::get_if<fact::Puts>(&fact)) {
      auto& use = uses_[puts->element];
      use.first_put_call = std::min(use.first_put_call, span.call);
      ++use.copies;
      ++use.puts;
      use.put = step;
      use.put_at = puts->certain ? puts->side : Side::anywhere;
      if (use.put_at != Side::anywhere) pushed_.push_back(puts->element);
    } else if (const auto* removes = std::get_if<fact::Removes>(&fact);
               removes != nullptr && removes->certain) {
      auto& use = uses_[removes->element];
      use.gone_by = std::min(use.gone_by, span.end);
      use.copies -= removes->is_pop ? 1 : 0;
      if (!use.pop || key_.span(*use.pop).end < span.end) use.pop = step;
      use.popped_from = removes->is_pop ? removes->side : Side::anywhere;
    }
  }

  // An element that is seen before it was put, or after its only copy was removed, or is popped too often.
  void add_read(OperationId step, const Fact& fact) {
    const auto sees = [&](std::string_view element) {
      const auto& span = key_.span(step);
      const auto found = uses_.find(element);
      const auto use = found != uses_.end() ? found->second : ElementUse();
      const bool is_gone = use.puts == 1 && use.gone_by < span.call && use.pop != step &&
                           key_.span(use.put).call <= use.gone_by;
      if (use.first_put_call > span.end || is_gone || (use.copies < 0 && use.pop == step))
        suspicions_.push_back({step, {element}});
    };
    if (const auto* holds = std::get_if<fact::Holds>(&fact);
        holds != nullptr && holds->condition.count.least > 0)
      sees(holds->element);
    if (const auto* shows = std::get_if<fact::Shows>(&fact)) {
      for (const auto& row : shows->rows) sees(row.element);
    }
  }

  // An item that leaves a queue before one that came earlier.
  void compare_queued(Side in) {
    std::vector<std::pair<std::string_view, const ElementUse*>> by_call;
    for (const auto element : pushed_) {
      const auto& use = uses_.at(element);
      if (use.puts == 1 && use.put_at == in) by_call.emplace_back(element, &use);
    }
    auto by_end = by_call;
    std::ranges::sort(by_end, {}, [&](const auto& item) { return key_.span(item.second->put).end; });
    const auto stays_until = [&](const ElementUse& use) {
      return use.pop ? key_.span(*use.pop).call : checker::never;
    };
    auto earlier = by_end.begin();
    auto slowest = by_end.end();
    for (const auto& [element, use] : by_call) {
      for (; earlier != by_end.end() && key_.span(earlier->second->put).end < key_.span(use->put).call;
           ++earlier) {
        if (slowest == by_end.end() || stays_until(*earlier->second) > stays_until(*slowest->second))
          slowest = earlier;
      }
      const bool is_dequeued = use->popped_from != in && use->popped_from != Side::anywhere;
      if (is_dequeued && slowest != by_end.end() && key_.span(*use->pop).end < stays_until(*slowest->second))
        suspicions_.push_back({*use->pop, {element, std::exchange(slowest, by_end.end())->first}});
    }
  }

  std::vector<Suspicion> take() {
    std::ranges::stable_sort(suspicions_, {},
                             [&](const Suspicion& each) { return key_.span(each.step).end; });
    return std::move(suspicions_);
  }

 private:
  const KeyFacts& key_;
  boost::unordered_flat_map<std::string_view, ElementUse, model::ItemHash> uses_;
  std::vector<std::string_view> pushed_;  // By call.
  std::vector<Suspicion> suspicions_;
};

}  // namespace

std::vector<Suspicion> scan_for_suspects(const KeyFacts& key, checker::Budget& budget) {
  SuspectScan scan(key);
  key.for_each_fact(budget, [&](auto index, const Fact& fact) { scan.add_write(key.steps()[index], fact); });
  key.for_each_fact(budget, [&](auto index, const Fact& fact) { scan.add_read(key.steps()[index], fact); });
  if (key.family() == Family::list) {
    for (const auto in : {Side::left, Side::right}) scan.compare_queued(in);
  }
  return scan.take();
}

}  // namespace redlin::collections
