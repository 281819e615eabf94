// A command or a script that did not take effect at one instant.
#include <array>

#include <fmt/format.h>

#include "checker/explain/classifiers/classifiers.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t versions_named_max = 3;
constexpr std::size_t lost_suspects_max = 16;

using Racers = std::span<const TracedRequest* const>;

// A state of one key, and the write that it stems from or gave way to.
struct KeyVersion {
  const model::KeyState* key_state = nullptr;
  TracedEffect write;
  [[nodiscard]] bool is_passing() const {
    return key_state != &write.effect->before && key_state != &write.effect->after;
  }
  [[nodiscard]] const TracedRequest* step() const { return write.step; }
};

// The keys before the racers, and after each of them.
std::vector<KeyVersions> instants_among(Racers racers) {
  std::vector<KeyVersions> instants(1);
  for (const TracedRequest* step : racers) {
    for (const KeyEffect& effect : step->effects) instants.front().try_emplace(effect.key, effect.before);
  }
  for (const TracedRequest* step : racers) {
    KeyVersions next = instants.back();
    for (const KeyEffect& effect : step->effects) next[effect.key] = effect.after;
    instants.push_back(std::move(next));
  }
  return instants;
}

// A version for each read, from among those that the racers made, with which the culprit's reply is right.
// Empty if there is none, or if the reply is right at one instant.
std::vector<KeyVersion> find_mixture(const ViolationContext& context, Racers racers,
                                     bool with_earlier_states) {
  if (std::ranges::any_of(instants_among(racers),
                          [&](const KeyVersions& each) { return context.fits(each); }))
    return {};
  std::map<QualifiedKey, std::vector<KeyVersion>> versions;
  for (const TracedRequest* step : racers) {
    for (const KeyEffect& effect : step->effects) {
      std::vector<KeyVersion>& known = versions[effect.key];
      const auto add = [&](const model::KeyState& key_state) {
        if (std::ranges::none_of(known, [&](const KeyVersion& each) { return *each.key_state == key_state; }))
          known.push_back({&key_state, {step, &effect}});
      };
      if (!effect.touched) continue;
      add(effect.after);
      if (with_earlier_states) add(effect.before);
      std::ranges::for_each(effect.passed, add);
    }
  }
  std::map<std::pair<QualifiedKey, bool>, KeyVersion> taken;
  const auto substitute = [&](const QualifiedKey& key, const model::KeyState&, bool first_read,
                              model::Choices& choices) -> std::optional<model::KeyState> {
    if (!first_read && !context.culprit.runs_script()) return std::nullopt;
    const std::vector<KeyVersion>& known = versions[key];
    if (first_read) taken.erase({key, true});
    const std::size_t pick = choices.pick(known.size() + (first_read ? 0 : 1));
    if (pick == known.size()) return std::nullopt;
    return *(taken[{key, !first_read}] = known[pick]).key_state;
  };
  std::vector<KeyVersion> mixture;
  if (!context.tracer.attempt(context.culprit, substitute).fits) return mixture;
  for (const auto& [read, version] : taken) mixture.push_back(version);
  return mixture;
}

// A diagnosis for the culprit and a write that were not atomic to each other. The kind depends on whether one
// of them is a script, or was interrupted.
Diagnosis torn_pair(const ViolationContext& context, const TracedEffect& write, std::string sentence) {
  Diagnosis diagnosis{
      "torn-command", {context.wrong_origin(), write.origin()}, std::move(sentence), {}, true};
  diagnosis.show(write);
  const AtomicRequest& writer = write.request();
  const bool script_writes = write.call().has(CommandSpec::runs_script);
  if (writer.lost && (writer.multi || script_writes)) {
    diagnosis.kind = "half-applied-exec";
    diagnosis.commands = {writer.index};
  } else if (script_writes ||
             (context.wrong() != nullptr && context.wrong()->has(CommandSpec::runs_script))) {
    diagnosis.kind =
        context.culprit.may_wait() || writer.may_wait() ? "blocked-client-served-early" : "torn-script";
    if (script_writes) diagnosis.commands = {write.origin()};
  }
  return diagnosis;
}

Diagnosis mixed_states(const ViolationContext& context, std::span<const KeyVersion> mixture,
                       bool concurrent) {
  const auto passing = std::ranges::find_if(mixture, &KeyVersion::is_passing);
  const TracedEffect chief =
      (passing != mixture.end() ? passing : std::ranges::max_element(mixture, {}, &KeyVersion::step))->write;
  Diagnosis diagnosis = torn_pair(context, chief, "");
  std::vector<std::string> seen;
  for (const KeyVersion& version : mixture.first(std::min(mixture.size(), versions_named_max))) {
    seen.push_back(context.formatter.holding(version.write.key(), *version.key_state));
    diagnosis.show(version.write);
  }
  seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
  std::string cause = "a mix of the states before and after " + context.name(chief);
  if (passing != mixture.end()) cause = "a state that exists only in the middle of " + context.name(chief);
  if (!concurrent) {
    cause = fmt::format("a mix of the writes of {} and of those that raced with it", context.name(chief));
    if (diagnosis.kind == "torn-command") diagnosis.commands = {chief.origin()};
  }
  diagnosis.sentence =
      fmt::format("{}, as if it had seen {}: {}.", context.answer(), fmt::join(seen, " and "), cause);
  // The write that made the state from which the race started.
  const std::span earlier(context.steps.data(), std::ranges::min(mixture, {}, &KeyVersion::step).step());
  const auto start = std::find_if(earlier.rbegin(), earlier.rend(), [&](const TracedRequest& step) {
    return step.write_to(context.keys).has_value();
  });
  if (start != earlier.rend() && start->request.precedes(context.culprit))
    diagnosis.show(*start->write_to(context.keys));
  diagnosis.needs_state = false;
  return diagnosis;
}

// Whether a reply could be pieced together from others: its elements are among theirs.
bool is_part_of(const Reply& reply, std::span<const Reply> whole) {
  if (!reply.is<Array>() || std::ranges::none_of(whole, &Reply::is<Array>)) return false;
  return std::ranges::all_of(*reply.as<Array>(), [&](const Reply& item) {
    return std::ranges::any_of(whole, [&](const Reply& each) {
      return each.is<Array>() && std::ranges::any_of(*each.as<Array>(), [&](const Reply& other) {
               return equivalent(item, other);
             });
    });
  });
}

bool is_on_collection(const TracedEffect& write) {
  const auto is_collection = [](const model::KeyState& key_state) {
    return key_state.value && !std::holds_alternative<model::String>(*key_state.value);
  };
  return is_collection(write.effect->before) || is_collection(write.effect->after);
}

// The write before which the culprit's reply is right, if real time alone would let the culprit go first.
std::optional<TracedEffect> missed_racer(const ViolationContext& context) {
  const auto missed = context.missed_write();
  if (!missed) return std::nullopt;
  const bool races =
      std::all_of(missed->step, context.past().data() + context.placed, [&](const TracedRequest& step) {
        return !step.write_to(context.keys) || step.request.overlaps(context.culprit);
      });
  return races ? missed : std::nullopt;
}

// A read of several keys that saw half of a write may yet fit some order, and put the blame on a later reply.
MaybeDiagnosis torn_observer(ViolationContext& context, const TracedEffect& write) {
  const auto may_have_seen_half = [&](const AtomicRequest& request) {
    return request.index != context.culprit.index && context.parsed[request.index].reply && !request.multi &&
           !request.may_write() && request.keys().size() > 1 && request.overlaps(write.request()) &&
           write.step->write_to(request.keys());
  };
  const AtomicRequest* observer =
      context.find_suspect(may_have_seen_half, [&](Subhistory& subhistory, std::size_t position) {
        forget_replies(subhistory[position]);
        return context.counterfactuals().fits_later_replies(context.counterfactuals().check(subhistory));
      });
  if (observer == nullptr) return std::nullopt;
  const bool script = observer->runs_script();
  Diagnosis diagnosis{
      script ? "torn-script" : "torn-command",
      {observer->index, write.origin()},
      fmt::format("{}, and {} answered {}. No order of the writes beside them, such as {}, fits all "
                  "the replies: it is as if the {} had read its keys at different instants.",
                  context.answer(), context.formatter.operation(observer->index),
                  context.formatter.reply(*context.parsed[observer->index].reply), context.name(write),
                  script ? "script" : identity_name(observer->calls.front().command)),
      {observer->index}};
  diagnosis.needs_observers = true;
  diagnosis.show(write);
  return diagnosis;
}

}  // namespace

MaybeDiagnosis blame_mixed_states(ViolationContext& context) {
  if (context.wrong() == nullptr) return std::nullopt;
  std::vector<const TracedRequest*> racers = context.racers_of(context.culprit);
  if (const auto mixture = find_mixture(context, racers, true); !mixture.empty())
    return mixed_states(context, mixture, true);
  // The last writes may have raced with each other instead.
  const auto last = context.last_write(context.keys);
  if (!last || context.keys.size() < 2 || !context.reveals_state()) return std::nullopt;
  racers = context.racers_of(last->request());
  if (racers.empty()) return std::nullopt;
  racers.insert(std::ranges::upper_bound(racers, last->step), last->step);
  const auto mixture = find_mixture(context, racers, false);
  return mixture.empty() ? std::nullopt : MaybeDiagnosis(mixed_states(context, mixture, false));
}

// A write whose reply was lost to a kill, and of which only a part took effect. It ended with the kill, so it
// is not among the culprit's concurrent writes.
MaybeDiagnosis blame_interrupted_write(ViolationContext& context) {
  std::size_t tried = 0;
  for (OperationIndex index = context.parsed.size(); index-- > 0 && tried < lost_suspects_max;) {
    if (!context.parsed[index].lost || !context.parsed.ends_request(index)) continue;
    const AtomicRequest request = context.parsed.request(index);
    if (!request.precedes(context.culprit) || !context.may_affect(request)) continue;
    ++tried;
    const auto placed = std::ranges::find(context.past(), index,
                                          [](const TracedRequest& step) { return step.request.index; });
    const TracedRequest step = placed != context.past().end() ? *placed : context.tracer.attempt(request);
    if (!step.has_several_writes() || find_mixture(context, std::array{&step}, true).empty()) continue;
    return Diagnosis{"half-applied-exec",
                     {index},
                     fmt::format("{}, which shows only part of the writes of {}, whose reply never came.",
                                 context.answer(), context.formatter.operation(index)),
                     {index},
                     true};
  }
  return std::nullopt;
}

// A read of a collection that saw a concurrent write half done, with only some of its elements changed.
MaybeDiagnosis blame_half_done_write(ViolationContext& context) {
  if (context.wrong() == nullptr || context.wrong()->has(CommandSpec::writes) ||
      context.observed().is<Error>())
    return std::nullopt;
  const QualifiedKeys keys = context.wrong_keys();
  std::vector<const TracedRequest*> racers = context.racers_of(context.culprit);
  std::erase_if(racers,
                [&](const TracedRequest* step) { return step->request.lost || !step->write_to(keys); });
  if (racers.empty()) return std::nullopt;
  const TracedEffect write = *std::ranges::min(racers, {}, [&](const TracedRequest* step) {
                                return std::abs(step - (context.steps.data() + context.placed));
                              })->write_to(keys);
  if (!is_on_collection(write)) return std::nullopt;
  AtomicRequest without_reply = context.culprit;
  forget_replies(without_reply);
  std::vector<Reply> replies;
  for (const KeyVersions& instant : instants_among(racers))
    replies.push_back(context.tracer.attempt_on(without_reply, instant).replies[context.wrong_call]);
  if (!context.fits({{write.key(), {}}}) && !is_part_of(context.observed(), replies)) return std::nullopt;
  const bool fits_an_instant =
      std::ranges::any_of(replies, [&](const Reply& reply) { return equivalent(reply, context.observed()); });
  Diagnosis diagnosis = torn_pair(
      context, write,
      fmt::format("{} while {} was changing {} from {} to {}. No order of the concurrent commands gives that "
                  "reply{}.",
                  context.answer(), context.name(write), context.formatter.key(write.key()),
                  context.formatter.state(write.effect->before), context.formatter.state(write.effect->after),
                  fits_an_instant ? " together with the others" : ""));
  diagnosis.needs_observers = fits_an_instant;
  return diagnosis;
}

// Two writes each answered as if it had come first.
MaybeDiagnosis blame_double_first(ViolationContext& context) {
  const auto missed = missed_racer(context);
  if (!missed || missed->request().lost) return std::nullopt;
  const TracedRequest first =
      context.tracer.attempt_on(context.culprit, instants_among(std::array{missed->step}).front());
  const TracedRequest second =
      context.tracer.attempt_on(missed->request(), instants_among(std::array{&first}).back());
  if (!first.fits || !first.write_to(context.keys) || second.fits) return std::nullopt;
  return torn_pair(
      context, *missed,
      fmt::format("{}, and {} answered {}, as if each had run first, on {}.", context.answer(),
                  context.name(*missed), context.formatter.reply(missed->step->replies[missed->effect->call]),
                  context.formatter.holding(missed->key(), missed->effect->before)));
}

// A write of several keys that took effect before a concurrent write on one key, and after it on the
// culprit's key.
MaybeDiagnosis blame_late_half(ViolationContext& context) {
  const auto last = context.reveals_state() ? context.last_write(context.wrong_keys()) : std::nullopt;
  if (!last) return std::nullopt;
  for (const TracedRequest* racer : context.racers_of(last->request())) {
    const auto late = racer->write_to({&last->key(), 1});
    if (racer > last->step || !late || racer->request.lost || !racer->has_several_writes() ||
        !context.fits({{late->key(), late->effect->after}}))
      continue;
    Diagnosis diagnosis = torn_pair(
        context, *late,
        fmt::format(
            "{}, as if {} had written {} after {}, though other replies show that it ran before that.",
            context.answer(), context.name(*late), context.formatter.key(late->key()), context.name(*last)));
    if (diagnosis.kind == "torn-command") diagnosis.commands = {late->origin()};
    diagnosis.show(*last);
    diagnosis.needs_state = false;
    diagnosis.needs_observers = true;
    return diagnosis;
  }
  return std::nullopt;
}

// The culprit missed a concurrent write. Real time allows that, but other replies show that the write had
// happened.
MaybeDiagnosis blame_unseen_racer(ViolationContext& context) {
  const auto missed = missed_racer(context);
  if (!missed || !context.reveals_state()) return std::nullopt;
  Diagnosis diagnosis =
      torn_pair(context, *missed,
                fmt::format("{}, as if {} had not yet written {}, though other replies show that it had.",
                            context.answer(), context.name(*missed), context.formatter.key(missed->key())));
  diagnosis.needs_observers = true;
  const bool seen_on_that_key =
      std::any_of(missed->step + 1, context.past().data() + context.placed, [&](const TracedRequest& step) {
        return step.uses({&missed->key(), 1}) && step.request.precedes(context.culprit);
      });
  if (missed->step->has_several_writes() && (!seen_on_that_key || context.wrong_keys().size() > 1))
    return diagnosis;
  if (MaybeDiagnosis torn = torn_observer(context, *missed)) return torn;
  if (missed->request().lost) {
    diagnosis.kind = "acknowledged-write-lost";
    diagnosis.commands.clear();
  } else if (seen_on_that_key) {
    diagnosis.kind = "stale-read";
    diagnosis.commands = {context.wrong_origin()};
  }
  return diagnosis;
}

}  // namespace redlin::explaining
