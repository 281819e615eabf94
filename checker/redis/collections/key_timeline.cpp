#include "checker/redis/collections/key_timeline.h"

#include <algorithm>
#include <numeric>

#include "model/clock.h"

namespace redlin::collections {
namespace {

using checker::OperationId;

// For items sorted by one time: the least of another time, over all from a given time on.
class LeastFrom {
 public:
  explicit LeastFrom(std::vector<std::pair<std::int64_t, std::int64_t>> items) : items_(std::move(items)) {
    std::ranges::sort(items_);
    for (auto index = items_.size(); index-- > 1;)
      items_[index - 1].second = std::min(items_[index - 1].second, items_[index].second);
  }
  std::int64_t operator()(std::int64_t time) const {
    const auto first =
        std::ranges::lower_bound(items_, time, {}, [](const auto& item) { return item.first; });
    return first == items_.end() ? checker::never : first->second;
  }

 private:
  std::vector<std::pair<std::int64_t, std::int64_t>> items_;
};

}  // namespace

KeyTimeline::KeyTimeline(KeyFacts facts, checker::Budget& budget) : KeyFacts(std::move(facts)) {
  std::vector<DeadlineSetter> setters;
  for_each_fact(budget, [&](std::uint32_t position, const Fact& fact) { index(position, fact, setters); });
  may_be_rewritten_ = !disturbances_[fact::Disturbs::rewrites].empty();
  if (planned_.plan.traits.has_deadlines) add_expiries(setters);

  std::ranges::sort(mentions_);
  std::ranges::sort(emptied_, {}, [&](OperationId step) { return span(step).end; });
  for (auto& of_kind : disturbances_) {
    std::ranges::sort(of_kind, {}, &Disturbance::call);
    std::partial_sum(
        of_kind.begin(), of_kind.end(), of_kind.begin(), [](const auto& earlier, const auto& own) {
          return Disturbance{
              own.call,
              std::max(earlier.end, own.end),
              {std::min(earlier.scores.low, own.scores.low), std::max(earlier.scores.high, own.scores.high)}};
        });
  }
}

void KeyTimeline::index(std::uint32_t position, const Fact& fact, std::vector<DeadlineSetter>& setters) {
  const OperationId step = steps()[position];
  const auto& [call, end, client, lost, is_best_early] = span(step);
  const auto mention = [&](std::string_view element, bool writes) {
    const auto hash = model::ItemHash()(element);
    if (!mentions_.empty() && mentions_.back().hash == hash && mentions_.back().index == position) {
      mentions_.back().writes |= writes;
    } else {
      mentions_.push_back({hash, position, writes});
    }
    mentions_.back().adds |= std::holds_alternative<fact::Puts>(fact);
  };
  if (const auto* holds = std::get_if<fact::Holds>(&fact)) {
    mention(holds->element, false);
  } else if (const auto* puts = std::get_if<fact::Puts>(&fact)) {
    mention(puts->element, true);
  } else if (const auto* removes = std::get_if<fact::Removes>(&fact)) {
    mention(removes->element, true);
  } else if (const auto* shows = std::get_if<fact::Shows>(&fact)) {
    if (shows->rows.empty() && shows->is_complete()) emptied_.push_back(step);
  } else if (const auto* disturbs = std::get_if<fact::Disturbs>(&fact)) {
    disturbances_.at(disturbs->kind).push_back({call, end, disturbs->scores});
  } else if (const auto* resizes = std::get_if<fact::Resizes>(&fact)) {
    size_events_.push_back({step, client, call, end, resizes->by, resizes->floor});
  } else if (const auto* size = std::get_if<fact::HasSize>(&fact)) {
    size_events_.push_back({step, client, call, end, size->size, unbounded, true});
  } else {
    setters.push_back({step, std::get<fact::SetsDeadline>(fact)});
  }
}

// The key may be emptied from the time when a step can find a deadline past, until that is surely replaced.
void KeyTimeline::add_expiries(std::span<const DeadlineSetter> setters) {
  std::vector<std::pair<std::int64_t, std::int64_t>> times;
  for (const auto& setter : setters) {
    if (setter.deadline.certain) times.emplace_back(span(setter.step).call, span(setter.step).end);
  }
  const LeastFrom end_of_replacement(std::exchange(times, {}));
  for (const auto step : steps()) times.emplace_back(span(step).end, span(step).call);
  const LeastFrom call_of_finder(std::move(times));

  for (const auto& setter : setters) {
    if (!setter.deadline.ms) continue;
    const auto& own = span(setter.step);
    const auto from = std::max(own.call, call_of_finder(earliest_expiry_ns(setter)));
    const auto to = own.end == checker::never ? checker::never : end_of_replacement(own.end + 1);
    if (from > to || from == checker::never) continue;
    disturbances_[fact::Disturbs::drops_all].push_back({from, to});
    size_events_.push_back({setter.step, SizeEvent::no_client, from, to, {0, 0}, 0});
  }
}

// No step that ends before this time can find the deadline past.
std::int64_t KeyTimeline::earliest_expiry_ns(const DeadlineSetter& setter) const {
  constexpr std::int64_t ms_ns = 1'000'000;
  constexpr std::int64_t ms_max = checker::never / ms_ns / 2;
  const auto call = planned_.plan.spans[setter.step].call;
  const model::StepEnvironment environment{
      .call_ns = call, .return_ns = call, .epoch_ns = planned_.history.header.epoch_ns};
  model::Choices unused;
  const model::Clock clock(environment, unused);
  const auto amount = model::exactly(setter.deadline.ms.value_or(0));
  const auto deadline = setter.deadline.is_date ? amount - clock.epoch() : clock.now() + amount;
  return (std::clamp(deadline.earliest_ms, -ms_max, ms_max) - model::clock_slack_ms - 1) * ms_ns;
}

const Facts& KeyTimeline::facts_of(OperationId step) {
  const auto [known, is_new] = known_.try_emplace(step);
  if (is_new) {
    known->second = &kept_.emplace_back();
    add_facts_of(step, kept_.back());
  }
  return *known->second;
}

std::span<const OperationId> KeyTimeline::steps_around(std::int64_t time, std::size_t reach) const {
  const auto call_of = [&](OperationId step) { return span(step).call; };
  const std::size_t middle = std::ranges::upper_bound(steps(), time, {}, call_of) - steps().begin();
  const auto first = middle - std::min(middle, reach);
  return steps().subspan(first, std::min(middle + reach, steps().size()) - first);
}

std::span<const KeyTimeline::Mention> KeyTimeline::mentions_of(std::string_view element) const {
  return std::ranges::equal_range(mentions_, model::ItemHash()(element), {}, &Mention::hash);
}

std::optional<OperationId> KeyTimeline::last_empty_before(std::int64_t time) const {
  const auto later = std::ranges::lower_bound(emptied_, time, {}, [&](auto step) { return span(step).end; });
  return later == emptied_.begin() ? std::nullopt : std::optional(*std::prev(later));
}

Disturbances KeyTimeline::disturbances_within(std::int64_t from, std::int64_t to) const {
  Disturbances found;
  for (std::size_t kind = 0; kind < disturbances_.size(); ++kind) {
    const auto& of_kind = disturbances_.at(kind);
    const auto later = std::ranges::upper_bound(of_kind, to, {}, &Disturbance::call);
    if (later == of_kind.begin() || std::prev(later)->end < from) continue;
    found.kinds |= 1U << kind;
    if (kind == fact::Disturbs::drops_any) found.scores = std::prev(later)->scores;
  }
  return found;
}

}  // namespace redlin::collections
