#include "checker/explain/trace.h"

#include <map>
#include <utility>

#include <boost/container/static_vector.hpp>

#include "protocol/work_meter.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t paths_max = 3000;
constexpr std::size_t states_passed_max = 16;
constexpr std::uint64_t attempt_steps_max = 500'000;
// Every key that is read is given this watch, so a key without it has been written.
constexpr model::WatchId probe_watch = 1;

// Collects the effects of one request, and leaves the keyspace beneath it alone.
class Overlay final : public model::Store {
 public:
  Overlay(const model::MemoryStore& base, const Substitute& substitute, model::Choices& choices,
          bool stepwise)
      : base_(base), substitute_(substitute), choices_(choices), stepwise_(stepwise) {}

  const model::KeyState& read(model::Key key) override {
    const bool known = stepwise_ && substitute_ && entries_.contains({key.database, std::string(key.name)});
    OverlaidKey& found = entry(key);
    if (known && !found.substituted_again) {
      if (auto other = substitute_(found.effect->key, found.key_states.back(), false, choices_)) {
        other->watchers = found.key_states.back().watchers;
        found.key_states.push_back(*std::move(other));
        found.substituted_again = true;
      }
    }
    return found.key_states.back();
  }

  void write(model::Key key, model::KeyState key_state) override {
    OverlaidKey& found = entry(key);
    if (found.written && found.effect->passed.size() < states_passed_max) {
      found.effect->passed.push_back(unwatched(found.key_states.back()));
    }
    found.written = true;
    found.key_states.back() = std::move(key_state);
  }

  std::vector<model::Key> keys() override {
    std::vector<model::Key> keys = base_.keys();
    for (const auto& [key, entry] : entries_) keys.push_back({key.database, key.name});
    make_set(keys);
    return keys;
  }

  std::optional<std::string_view> script_source(std::string_view /*sha1*/) override { return std::nullopt; }
  void remember_script(std::string_view /*sha1*/, std::string_view /*source*/) override {}

  void end_call(std::size_t call, std::vector<KeyEffect>& effects) {
    for (auto& [key, entry] : entries_) {
      if (!entry.effect) continue;
      entry.effect->call = call;
      entry.effect->after = unwatched(entry.key_states.back());
      entry.effect->touched = entry.key_states.back().watchers.empty() && key.database >= 0;
      effects.push_back(*std::exchange(entry.effect, std::nullopt));
      entry.written = false;
    }
  }

 private:
  struct OverlaidKey {
    // The last is the present one. The model may still refer to one that a substitute has superseded.
    boost::container::static_vector<model::KeyState, 2> key_states;
    std::optional<KeyEffect> effect;  // Of the present call.
    bool written = false;             // By the present call.
    bool substituted_again = false;
  };

  static model::KeyState unwatched(model::KeyState key_state) {
    key_state.watchers.clear();
    return key_state;
  }

  OverlaidKey& entry(model::Key key) {
    const auto [place, fresh] = entries_.try_emplace({key.database, std::string(key.name)});
    OverlaidKey& found = place->second;
    if (fresh) {
      auto other = substitute_ ? substitute_(place->first, base_.at(key), true, choices_) : std::nullopt;
      found.key_states.push_back(other ? *std::move(other) : base_.at(key));
    }
    if (!found.effect) {
      found.effect = {.key = place->first, .before = unwatched(found.key_states.back())};
      found.key_states.back().watchers = {probe_watch};
    }
    return found;
  }

  const model::MemoryStore& base_;
  const Substitute& substitute_;
  model::Choices& choices_;
  bool stepwise_;
  std::map<QualifiedKey, OverlaidKey> entries_;
};

// A key that has expired loses its watchers when a command finds it so, but that is no write by the command.
bool merely_expired(const KeyEffect& effect, const AtomicRequest& request) {
  if (!effect.before.deadline || effect.after.value || !effect.passed.empty()) return false;
  return !request.calls[effect.call].may_write() ||
         effect.before.deadline->window.latest_ms < request.call_ns / 1'000'000;
}

}  // namespace

std::optional<TracedEffect> TracedRequest::write_to(std::span<const QualifiedKey> keys) const {
  const auto found = std::find_if(effects.rbegin(), effects.rend(), [&](const KeyEffect& effect) {
    return effect.touched && std::ranges::count(keys, effect.key) > 0;
  });
  return found == effects.rend() ? std::nullopt : std::optional(TracedEffect{this, &*found});
}

bool TracedRequest::has_several_writes() const {
  return std::ranges::count(effects, true, &KeyEffect::touched) > 1 ||
         std::ranges::any_of(effects,
                             [](const KeyEffect& each) { return each.touched && !each.passed.empty(); });
}

bool TracedRequest::uses(std::span<const QualifiedKey> keys) const {
  return std::ranges::any_of(
      effects, [&](const KeyEffect& effect) { return std::ranges::count(keys, effect.key) > 0; });
}

Tracer::Tracer(const History& history, const CheckOptions& options)
    : environment_{.dialect =
                       options.dialect != nullptr ? options.dialect : &dialect_of(history.header.server),
                   .settings = &history.header.settings,
                   .epoch_ns = history.header.epoch_ns},
      is_long_(history.operations.size() > short_history_max) {}

TracedRequest Tracer::preview(AtomicRequest request) const { return trace(std::move(request), {}, is_long_); }

TracedRequest Tracer::attempt(AtomicRequest request, const Substitute& substitute) const {
  return trace(std::move(request), substitute, false);
}

TracedRequest Tracer::trace(AtomicRequest request, const Substitute& substitute, bool trusts_surveys) const {
  TracedRequest step{.request = std::move(request)};
  if (step.request.fate != AtomicRequest::Fate::ran) return step;
  model::StepEnvironment environment = environment_;
  environment.call_ns = step.request.call_ns;
  environment.return_ns = step.request.return_ns;

  model::Choices choices;
  std::size_t paths = 0;
  WorkMeter work;
  do {
    Overlay overlay(store_, substitute, choices, step.request.multi || step.request.runs_script());
    TracedRequest path;
    for (const CommandCall& call : step.request.calls) {
      std::optional<Reply> reply;
      try {
        environment.observed = call.reply;
        const bool uses_keys = call.spec != nullptr && !(trusts_surveys && call.reads_database()) &&
                               (call.reaches_far() ||
                                (call.spec->family >= Family::script && call.spec->family != Family::pubsub));
        const model::Action action{
            .protocol = call.protocol, .database = call.database, .command = call.command};
        if (uses_keys) work.measure(1, [&] { reply = apply(action, overlay, choices, environment); });
        if (!uses_keys && call.reply != nullptr) reply = *call.reply;
      } catch (const model::Unjudgeable&) {
        path.fits = false;
      }
      overlay.end_call(path.replies.size(), path.effects);
      // A blocking pop that finds nothing has no reply.
      path.replies.push_back(std::move(reply).value_or(in_protocol(null_array, call.protocol)));
      path.fits = path.fits && (call.reply == nullptr || equivalent(*call.reply, path.replies.back()));
    }
    if (paths > 0 && !path.fits) continue;
    step.effects = std::move(path.effects);
    step.replies = std::move(path.replies);
    step.fits = path.fits;
  } while (!step.fits && ++paths < paths_max && choices.next() && work.steps() < attempt_steps_max);

  for (KeyEffect& effect : step.effects)
    effect.touched = effect.touched && !merely_expired(effect, step.request);
  return step;
}

TracedRequest Tracer::attempt_on(AtomicRequest request, const KeyVersions& versions) const {
  return attempt(std::move(request), [&](const QualifiedKey& key, const model::KeyState&, bool first_read,
                                         model::Choices&) {
    const auto version = versions.find(key);
    return first_read && version != versions.end() ? std::optional(version->second) : std::nullopt;
  });
}

TracedRequest Tracer::run(AtomicRequest request) {
  TracedRequest step = preview(std::move(request));
  for (const KeyEffect& effect : step.effects) set(effect.key, effect.after);
  return step;
}

}  // namespace redlin::explaining
