#include "checker/redis/surveys/one_key_runs.h"

#include <algorithm>
#include <map>

#include "checker/redis/key_projections.h"

namespace redlin {
namespace {

// These keep the work in proportion to the history. A key that needs more is left to the search.
constexpr std::size_t key_states_max = 8;
constexpr std::size_t period_events_max = 64;
constexpr std::int64_t runs_for_each_key = 64;
constexpr std::int64_t runs_for_each_event = 3;

// It holds no scripts, so the model must be told that the cache is unknown.
class OneKeyStore final : public model::Store {
 public:
  OneKeyStore(model::Key key, model::KeyState key_state, ScriptIndex& scripts)
      : key_(key), key_state_(std::move(key_state)), scripts_(scripts) {}

  const model::KeyState& read(model::Key key) override {
    needs_others_ |= key != key_ && key.database != model::script_database;
    return key == key_ ? key_state_ : absent_;
  }
  void write(model::Key key, model::KeyState key_state) override {
    if (key == key_) key_state_ = std::move(key_state);
  }
  std::vector<model::Key> keys() override {
    needs_others_ = true;
    return {};
  }
  std::optional<std::string_view> script_source(std::string_view sha1) override {
    return scripts_.source(sha1);
  }
  void remember_script(std::string_view /*sha1*/, std::string_view /*source*/) override {}

  [[nodiscard]] bool needs_others() const { return needs_others_; }

 private:
  model::Key key_;
  model::KeyState key_state_;
  model::KeyState absent_;
  ScriptIndex& scripts_;
  bool needs_others_ = false;
};

void add_once(std::vector<model::KeyState>& key_states, const model::KeyState& key_state) {
  if (std::ranges::find(key_states, key_state) == key_states.end()) key_states.push_back(key_state);
}

// Whether no event that is not `done` must come before this one.
bool may_go_next(const Plan& plan, std::span<const KeyEvent> events, std::uint64_t done, std::size_t next) {
  const KeyEvent& event = events[next];
  for (std::size_t i = 0; i < events.size(); ++i) {
    const bool precedes =
        events[i].time.to_ns < event.time.from_ns ||
        (events[i].step < event.step && plan.spans[events[i].step].client == plan.spans[event.step].client);
    if (precedes && (done >> i & 1U) == 0) return false;
  }
  return (done >> next & 1U) == 0;
}

}  // namespace

OneKeyRuns::OneKeyRuns(const CheckInput& input, const Plan& plan, const OutlookRules& rules)
    : input_(input), plan_(plan), rules_(rules), environment_(environment_of(input)) {
  environment_.script_cache_unknown = true;
}

void OneKeyRuns::follow(model::Key key, std::span<const BusyPeriod> periods,
                        std::vector<PeriodOutlook>& outlooks) {
  key_ = key;
  runs_left_ = runs_for_each_key;
  outlooks.clear();
  std::optional<KeyStateSet> key_states = KeyStateSet(1);
  for (const BusyPeriod& period : periods) {
    auto outlook = rules_.of_period(period, outlooks.empty() ? rules_.of_state({}) : outlooks.back().after);
    runs_left_ += runs_for_each_event * std::ssize(period.events);
    // If each write replaces the state, any state will do to start from. A read might not fit it.
    const bool starts_afresh = !key_states && std::ranges::all_of(period.events, [&](const KeyEvent& event) {
      return overwrites(event);
    });
    if (starts_afresh) key_states = KeyStateSet(1);
    KeyOutlook during;
    if (key_states) key_states = run_period(period, *key_states, during);
    if (key_states) {
      if (!starts_afresh) outlook = {period.time, during, period.time.to_ns, during, {}};
      outlook.after = {};
      for (const auto& key_state : *key_states) outlook.after |= rules_.of_state(key_state);
    }
    outlooks.push_back(outlook);
  }
}

bool OneKeyRuns::overwrites(const KeyEvent& event) const {
  return event.is_flush || std::ranges::any_of(plan_.footprint(event.step).accesses, [&](const auto& access) {
           return access.overwrites && plan_.cells.key(access.cell) == key_;
         });
}

// The states after the period. Nothing if they are not known, or if no order fits.
std::optional<OneKeyRuns::KeyStateSet> OneKeyRuns::run_period(const BusyPeriod& period,
                                                              const KeyStateSet& before, KeyOutlook& during) {
  const auto events = period.events;
  if (events.size() > period_events_max) return std::nullopt;
  // With this much time, each step can itself find the key expired wherever another could have.
  const TimeRange time = rules_.widened(period.time);
  environment_.call_ns = time.from_ns;
  environment_.return_ns = std::min(time.to_ns, input_.folded.end_ns);
  // For each set of events that have run, the states that they may leave. A superset comes later in the map.
  std::map<std::uint64_t, KeyStateSet> reached{{0, before}};
  for (const auto& [done, key_states] : reached) {
    if (key_states.size() > key_states_max) return std::nullopt;
    for (const auto& key_state : key_states) {
      during |= rules_.of_state(key_state);
      for (std::size_t next = 0; next < events.size(); ++next) {
        if (!may_go_next(plan_, events, done, next)) continue;
        const auto outcomes = run_event(events[next], key_state);
        if (!outcomes) return std::nullopt;
        for (const auto& outcome : *outcomes) add_once(reached[done | std::uint64_t{1} << next], outcome);
      }
    }
  }
  auto& [done, after] = *reached.rbegin();
  if (done != ~std::uint64_t{0} >> (period_events_max - events.size())) return std::nullopt;
  return std::move(after);
}

std::optional<OneKeyRuns::KeyStateSet> OneKeyRuns::run_event(const KeyEvent& event,
                                                             const model::KeyState& before) {
  const PlannedStep& planned = plan_.steps[event.step];
  const FoldedStep& folded = input_.folded.steps[planned.folded];
  const Reply* observed = observed_reply(input_.history.operations[folded.operation]);
  if (--runs_left_ < 0 || observed == nullptr || plan_.spans[event.step].lost) return std::nullopt;
  if (event.is_flush) return KeyStateSet(1);
  model::Action buffer;
  const model::Action& action = input_.folded.action(folded, input_.history, buffer);
  const bool writes = event.effect.kind != WriteEffect::Kind::keeps;
  const bool runs_commands = action.kind == model::Action::Kind::command ||
                             (action.kind == model::Action::Kind::transaction && observed->is<Array>());
  if (planned.kind == PlannedStep::Kind::whole && runs_commands) {
    if (auto outcomes = run_action(action, *observed, before)) return outcomes;
    for (auto& projection : projections_of(action, observed, input_.scripts)) {
      if (projection.key != key_ || projection.makes_unknown) continue;
      if (auto outcomes = run_action(std::move(projection.action), *projection.reply, before))
        return outcomes;
    }
  }
  return writes ? std::nullopt : std::optional(KeyStateSet{before});
}

// Watches are left out, which only allows more.
std::optional<OneKeyRuns::KeyStateSet> OneKeyRuns::run_action(model::Action action, const Reply& observed,
                                                              const model::KeyState& before) {
  action.watched.clear();
  environment_.observed = &observed;
  KeyStateSet outcomes;
  model::Choices choices;
  std::size_t paths = 0;
  for (bool more = true; more; more = choices.next()) {
    if (++paths > 2 * key_states_max || work_.steps() > input_.steps) return std::nullopt;
    OneKeyStore store(key_, before, input_.scripts);
    std::optional<Reply> reply;
    try {
      work_.measure(1, [&] { reply = model::apply(action, store, choices, environment_); });
    } catch (const model::Unjudgeable&) {
      return std::nullopt;
    }
    if (store.needs_others() || !choices.sampled().empty()) return std::nullopt;
    if (reply && equivalent(*reply, observed)) add_once(outcomes, store.read(key_));
  }
  return outcomes;
}

}  // namespace redlin
