#include "checker/redis/surveys/key_presence.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "checker/redis/prefetch.h"
#include "checker/redis/surveys/one_key_runs.h"

namespace redlin {
namespace {

// A lost write or flush overlaps every later one. Past this many pairs, the index is not worth its cost.
constexpr std::size_t flush_events_for_each_step = 16;
constexpr std::size_t flush_events_always_allowed = 1U << 16U;

void sort_by_call(std::span<KeyEvent> events) {
  std::ranges::sort(events, {}, [](const KeyEvent& event) { return event.time.from_ns; });
}

class EventsByCell {
 public:
  EventsByCell(const CheckInput& input, const Plan& plan)
      : starts_(plan.cells.size() + 1), events_(plan.accesses.size()) {
    for (const auto& access : plan.accesses) ++starts_[access.cell];
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), std::size_t{0});
    auto next = starts_;
    model::Action buffer;
    for (checker::OperationId id = 0; id < plan.steps.size(); ++id) {
      const auto accesses = plan.footprint(id).accesses;
      if (accesses.empty()) continue;
      prefetch_after(input.history, input.folded, plan.steps[id].folded);
      const FoldedStep& folded = input.folded.steps[plan.steps[id].folded];
      const auto* observed =
          plan.spans[id].lost ? nullptr : observed_reply(input.history.operations[folded.operation]);
      const auto effects =
          folded.has_action()
              ? write_effects(input.folded.action(folded, input.history, buffer), observed, input.scripts)
              : WriteEffects();
      for (const auto& access : accesses) {
        const auto key = plan.cells.key(access.cell);
        const auto found = std::ranges::lower_bound(effects, key, {}, &WriteEffects::value_type::first);
        const bool is_named = found != effects.end() && found->first == key;
        WriteEffect effect = is_named ? found->second : WriteEffect();
        // Such a hash need not last until the deadline that EXPIRE gives it.
        if (effect.keeps_value && plan.fields_may_expire[access.cell]) effect = {WriteEffect::Kind::unknown};
        events_[next[access.cell]++] = {TimeRange::of(plan.spans[id]), id, effect};
      }
    }
  }

  [[nodiscard]] std::span<const KeyEvent> of(checker::Cell cell) const {
    return std::span(events_).subspan(starts_[cell], starts_[cell + 1] - starts_[cell]);
  }

 private:
  std::vector<std::size_t> starts_;
  std::vector<KeyEvent> events_;
};

// The flushes of one database.
class FlushEvents {
 public:
  FlushEvents(const Plan& plan, int database) {
    for (const SurveyingStep& step : plan.surveying) {
      for (const Survey& survey : step.surveys) {
        if (survey.kind != Survey::Kind::flush || !survey.covers(database)) continue;
        const bool is_sure = survey.is_answered && !plan.spans[step.id].lost;
        const WriteEffect effect{is_sure ? WriteEffect::Kind::removes : WriteEffect::Kind::unknown};
        flushes_.push_back({TimeRange::of(plan.spans[step.id]), step.id, effect, true});
      }
    }
    sort_by_call(flushes_);
    for (const KeyEvent& flush : flushes_) times_.add(flush.time);
  }

  // Adds the flushes that may find what one of the events wrote. The others find the key absent.
  void add_to(std::vector<KeyEvent>& events) const {
    const auto own_count = events.size();
    std::size_t next = 0;
    auto last_sure_call_ns = std::numeric_limits<std::int64_t>::min();
    for (std::size_t own = 0; own < own_count && next < flushes_.size(); ++own) {
      const KeyEvent event = events[own];
      if (event.effect.kind == WriteEffect::Kind::keeps) continue;
      next = std::max(next, times_.first_open_at(event.time.from_ns));
      for (; next < flushes_.size() && last_sure_call_ns <= event.time.to_ns; ++next) {
        events.push_back(flushes_[next]);
        if (events.back().effect.kind == WriteEffect::Kind::removes)
          last_sure_call_ns = events.back().time.from_ns;
      }
    }
    if (events.size() > own_count) sort_by_call(events);
  }

 private:
  std::vector<KeyEvent> flushes_;  // By call.
  AscendingRanges times_;
};

// The steps that may take a key for expired without naming it.
AscendingRanges readers_of_any_key(const Plan& plan) {
  const auto may_find_expired = [](const Survey& survey) {
    return survey.kind == Survey::Kind::sample ? !survey.shown.empty() : survey.kind != Survey::Kind::flush;
  };
  std::vector<TimeRange> times;
  for (const SurveyingStep& step : plan.surveying) {
    if (step.reads_other_keys || std::ranges::any_of(step.surveys, may_find_expired))
      times.push_back(TimeRange::of(plan.spans[step.id]));
  }
  std::ranges::sort(times, {}, &TimeRange::from_ns);
  AscendingRanges readers;
  for (const TimeRange time : times) readers.add(time);
  return readers;
}

// False if that leaves the key in doubt for long.
bool follow_effects(const OutlookRules& rules, std::span<const BusyPeriod> periods,
                    std::vector<PeriodOutlook>& outlooks) {
  outlooks.clear();
  for (const BusyPeriod& period : periods) {
    outlooks.push_back(
        rules.of_period(period, outlooks.empty() ? rules.of_state({}) : outlooks.back().after));
    if (outlooks.back().after.is_vague()) return false;
  }
  return true;
}

}  // namespace

std::shared_ptr<const PresenceIndex> index_presence(const CheckInput& input, const Plan& plan) {
  const EventsByCell own_events(input, plan);
  const AscendingRanges readers = readers_of_any_key(plan);
  const OutlookRules rules(readers);
  OneKeyRuns runs(input, plan, rules);
  std::map<int, FlushEvents> flushes;
  std::size_t flush_events = 0;

  auto index = std::make_shared<PresenceIndex>();
  std::vector<KeyEvent> events;
  std::vector<PeriodOutlook> outlooks;
  std::vector<PresencePhase> phases;
  for (checker::Cell cell = 0; cell < plan.cells.size(); ++cell) {
    const model::Key key = plan.cells.key(cell);
    const auto own = key.database >= 0 ? own_events.of(cell) : std::span<const KeyEvent>();
    events.assign(own.begin(), own.end());
    sort_by_call(events);
    flushes.try_emplace(key.database, plan, key.database).first->second.add_to(events);
    flush_events += events.size() - own.size();
    if (flush_events > flush_events_always_allowed + (flush_events_for_each_step * plan.steps.size()))
      return nullptr;
    const auto periods = busy_periods(events);
    if (!follow_effects(rules, periods, outlooks)) {
      if (std::chrono::steady_clock::now() > input.give_up_at) return nullptr;
      runs.follow(key, periods, outlooks);
    }
    find_phases(outlooks, phases);
    index->add(key, phases);
  }
  return index;
}

}  // namespace redlin
