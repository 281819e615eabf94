#include "checker/redis/collections/size_bounds.h"

#include <algorithm>
#include <limits>
#include <ranges>

namespace redlin::collections {
namespace {

// Both are of one timeline. Null stands for the start of the history.
bool surely_precedes(const SizeEvent* first, const SizeEvent* second) {
  if (first == nullptr || second == nullptr) return first == nullptr;
  if (first->client == second->client && first->client != SizeEvent::no_client) return first < second;
  return first->end < second->call;
}

// What the size can be, some time after it was within a range.
class SizeDrift {
 public:
  explicit SizeDrift(CountRange start) : plain_(start) {}

  void add(const SizeEvent& event, bool surely) {
    const auto fall = std::min<std::int64_t>(event.amount.least, 0);
    plain_.least += surely ? event.amount.least : fall;
    plain_.most += surely ? event.amount.most : std::max<std::int64_t>(event.amount.most, 0);
    falls_ += fall;
    floor_ = std::min(floor_, event.floor);
    // A lost removal may take everything, and there can be millions of those.
    plain_ = {std::max(plain_.least, -limit), std::min(plain_.most, limit)};
    falls_ = std::max(falls_, -limit);
  }
  [[nodiscard]] bool allows(CountRange size) const {
    return size.most >= std::min(plain_.least, floor_ + falls_) && size.least <= plain_.most;
  }

 private:
  static constexpr std::int64_t limit = std::int64_t{1} << 62U;

  CountRange plain_;
  std::int64_t falls_ = 0;
  std::int64_t floor_ = unbounded;
};

CountRange size_at(const SizeEvent* bound) { return bound != nullptr ? bound->amount : CountRange{0, 0}; }

class SizeTest {
 public:
  SizeTest(std::span<const SizeEvent> events, std::int64_t from, std::int64_t to) : events_(events) {
    for (const auto& event : events) {
      if (!event.is_bound || event.end < from || event.end > to) continue;
      suspects_.push_back(&event);
      since_ = std::min(since_, event.call);
    }
    std::ranges::stable_sort(suspects_, {},
                             [](const auto* event) { return std::pair(event->end, event->step); });
    for (const auto& event : events) {
      if (!event.is_bound && event.end >= since_ && event.call <= to) recent_.push_back(&event);
    }
  }

  [[nodiscard]] const std::vector<const SizeEvent*>& suspects() const { return suspects_; }

  // The first exact size after all the old changes that are not exact. It bounds the size better than any.
  [[nodiscard]] const SizeEvent* first_exact() const {
    auto after = std::numeric_limits<std::int64_t>::min();
    for (const auto& event : events_) {
      const bool is_exact = event.amount.least == event.amount.most && event.floor == unbounded;
      if (!event.is_bound && !is_exact && event.end < since_) after = std::max(after, event.end);
    }
    const auto found = std::ranges::find_if(events_, [&](const SizeEvent& event) {
      return event.is_bound && event.amount.least == event.amount.most && event.call > after &&
             event.end < since_;
    });
    return found == events_.end() ? nullptr : &*found;
  }

  // The changes from a bound, or from the start, up to the call of the first suspect.
  [[nodiscard]] SizeDrift drift_since(const SizeEvent* bound) const {
    SizeDrift drift(size_at(bound));
    for (const auto& event : events_) {
      if (!event.is_bound && event.end < since_ && !surely_precedes(&event, bound))
        drift.add(event, surely_precedes(bound, &event));
    }
    return drift;
  }

  // Whether `second` can come after `first`, whose drift this is.
  [[nodiscard]] bool may_follow(const SizeEvent* first, SizeDrift drift, const SizeEvent* second) const {
    if (surely_precedes(second, first)) return false;
    for (const auto* event : recent_) {
      if (surely_precedes(event, first) || surely_precedes(second, event)) continue;
      drift.add(*event, surely_precedes(first, event) && surely_precedes(event, second));
    }
    return drift.allows(second->amount);
  }

 private:
  std::span<const SizeEvent> events_;
  std::vector<const SizeEvent*> suspects_;  // By end.
  std::int64_t since_ = checker::never;     // The first call of a suspect.
  std::vector<const SizeEvent*> recent_;    // The changes that may follow that call.
};

}  // namespace

std::optional<checker::Violation> refute_by_size(const KeyTimeline& timeline, std::int64_t from,
                                                 std::int64_t to, checker::Budget& budget) {
  const SizeTest test(timeline.size_events(), from, to);
  const auto& suspects = test.suspects();
  if (suspects.empty()) return std::nullopt;
  const SizeEvent* exact = test.first_exact();
  const SizeDrift since_start = test.drift_since(nullptr);
  const SizeDrift since_exact = test.drift_since(exact);
  for (const auto& suspect : suspects) {
    const auto refuted_by = [&](const SizeEvent* other) {
      checker::Violation violation{.culprit = suspect->step, .on_one_cell = true};
      if (other != nullptr && other->step != suspect->step) violation.evidence = {other->step};
      return violation;
    };
    if (!test.may_follow(nullptr, since_start, suspect)) return refuted_by(nullptr);
    for (const auto* other : std::views::reverse(std::span(suspects.data(), &suspect))) {
      budget.spend([] { return 0; });
      if (!test.may_follow(other, SizeDrift(other->amount), suspect) &&
          !test.may_follow(suspect, SizeDrift(suspect->amount), other))
        return refuted_by(other);
    }
    if (!test.may_follow(exact, since_exact, suspect)) return refuted_by(exact);
  }
  return std::nullopt;
}

}  // namespace redlin::collections
