#include "checker/explain/key_states.h"

#include <set>

namespace redlin::explaining {
namespace {

constexpr std::size_t whole_past_max = 10'000;
constexpr std::size_t run_up_requests = 1000;

// What a call leaves in a key, whatever the key held.
std::optional<model::KeyState> given_away(const CommandCall& call, const QualifiedKey& key) {
  if (call.reply == nullptr || call.failed()) return std::nullopt;
  const auto string = [](std::string_view text) { return model::KeyState{.value = model::String(text)}; };
  const Reply& reply = *call.reply;
  if (call.is("SET") && call.command.size() == 3) return string(call.command[2]);
  if (call.is("GET") && reply.is<Bulk>()) return string(reply.as<Bulk>()->bytes);
  if (reply.is<Integer>() && (call.is("INCR") || call.is("INCRBY") || call.is("DECR") || call.is("DECRBY")))
    return string(std::to_string(reply.as<Integer>()->value));
  const bool found_nothing = reply.is<Null>() && (call.is("GET") || call.is("LPOP") || call.is("RPOP"));
  return found_nothing || (call.is("DEL") && call.names(key)) ? std::optional(model::KeyState{})
                                                              : std::nullopt;
}

}  // namespace

KeyStates::KeyStates(const ParsedHistory& parsed, std::span<const OperationIndex> past,
                     const QualifiedKeys& vital, const TraceCheckpoint& checkpoint,
                     const CheckOptions& options)
    : tracer_(parsed.history(), options), knows_the_rest_(past.size() <= whole_past_max) {
  const auto run_up = past.last(knows_the_rest_ ? past.size() : run_up_requests);
  if (!knows_the_rest_)
    trace_slice_from(checkpoint, parsed, past.first(past.size() - run_up.size()), vital, tracer_);
  for (const QualifiedKey& key : vital) known_[key] = true;
  for (const OperationIndex index : run_up) run(parsed.request(index));
}

bool KeyStates::is_known(const QualifiedKey& key) const {
  const auto found = known_.find(key);
  return key.database < 0 || (found != known_.end() ? found->second : knows_the_rest_);
}

std::optional<model::KeyState> KeyStates::state_of(const QualifiedKey& key) const {
  return is_known(key) ? std::optional(tracer_.at(key)) : std::nullopt;
}

std::vector<KeyChange> KeyStates::run(AtomicRequest request) {
  const TracedRequest step = tracer_.preview(std::move(request));
  std::vector<KeyChange> changes;
  std::set<QualifiedKey> listed;
  for (const KeyEffect& effect : step.effects) {
    if (effect.key.database >= 0 && listed.insert(effect.key).second)
      changes.push_back({effect.key, state_of(effect.key)});
  }
  std::map<QualifiedKey, std::optional<model::KeyState>> doubted;
  std::map<std::size_t, bool> sure_calls;
  for (const KeyEffect& effect : step.effects) {
    const CommandCall& call = step.request.calls[effect.call];
    const auto is_known_or_unused = [&](const KeyEffect& each) {
      return each.call != effect.call || (is_known(each.key) && !doubted.contains(each.key));
    };
    const auto [place, is_new] = sure_calls.try_emplace(effect.call);
    bool& sure = place->second;
    if (is_new) {
      sure = std::ranges::all_of(step.effects, is_known_or_unused) &&
             (call.reply == nullptr || equivalent(*call.reply, step.replies[effect.call]));
    }
    if (sure) tracer_.set(effect.key, effect.after);
    if (!sure && (call.may_write() || (!is_known(effect.key) && !doubted.contains(effect.key))))
      doubted[effect.key] = given_away(call, effect.key);
  }
  for (auto& [key, key_state] : doubted) {
    known_[key] = key_state.has_value();
    tracer_.set(key, std::move(key_state).value_or(model::KeyState{}));
  }
  for (KeyChange& change : changes) change.after = state_of(change.key);
  return changes;
}

}  // namespace redlin::explaining
