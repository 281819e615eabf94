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
  bool shown_by_reply = true;  // The culprit's reply would not be right with just any version of the key.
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
  for (const auto& entry : taken) {
    const auto fits_as_well = [&](const KeyVersion& other) {
      const auto swapped = [&](const QualifiedKey& key, const model::KeyState&, bool first_read,
                               model::Choices&) -> std::optional<model::KeyState> {
        const auto found = taken.find({key, !first_read});
        if (found == taken.end()) return std::nullopt;
        return *(found->first == entry.first ? other : found->second).key_state;
      };
      return context.tracer.attempt(context.culprit, swapped).fits;
    };
    const std::vector<KeyVersion>& known = versions[entry.first.first];
    mixture.emplace_back(entry.second).shown_by_reply =
        known.size() == 1 || !std::ranges::all_of(known, fits_as_well);
  }
  return mixture;
}

// A diagnosis for the culprit and a write that were not atomic to each other. The kind depends on whether one
// of them is a script, or was interrupted. If the culprit merely saw the write's fault, it is not named.
Diagnosis torn_pair(const ViolationContext& context, const TracedEffect& write, std::string_view rest,
                    bool names_culprit = true) {
  const AtomicRequest& writer = write.request();
  const bool script_writes = write.call().is_script();
  if (writer.lost && (writer.multi || script_writes)) return half_applied(context, writer.index);
  Diagnosis diagnosis{"torn-command", {write.origin()}, fmt::format("{}{}.", context.answer(), rest)};
  const bool script_reads = context.wrong() != nullptr && context.wrong()->is_script();
  if (script_writes || script_reads)
    diagnosis.kind =
        context.culprit.may_wait() || writer.may_wait() ? "blocked-client-served-early" : "torn-script";
  if (!script_writes && (names_culprit || script_reads)) diagnosis.commands.push_back(context.wrong_origin());
  return diagnosis;
}

Diagnosis mixed_states(const ViolationContext& context, std::span<const KeyVersion> mixture,
                       bool concurrent) {
  const auto is_passing = [](const KeyVersion& each) {
    return each.key_state != &each.write.effect->before && each.key_state != &each.write.effect->after;
  };
  const KeyVersion chief = std::ranges::max(
      mixture, {}, [&](const KeyVersion& each) { return std::pair(is_passing(each), each.write.step); });
  std::vector<std::string> seen;
  std::vector<OperationIndex> writes;
  for (const KeyVersion& version : mixture.first(std::min(mixture.size(), versions_named_max))) {
    writes.push_back(version.write.origin());
  }
  for (const KeyVersion& version : mixture) {
    // A write whose traced reply is not the recorded one was traced on a state that it never met.
    if (version.shown_by_reply && version.write.step->fits && seen.size() < versions_named_max)
      seen.push_back(context.formatter.holding(version.write.key(), *version.key_state));
  }
  seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
  const char* cause = is_passing(chief) ? "a state that exists only in the middle of"
                                        : "a mix of the states before and after";
  const std::string values = seen.empty() ? "" : fmt::format("{}: ", fmt::join(seen, " and "));
  Diagnosis diagnosis =
      torn_pair(context, chief.write, context.say(", as if it had seen {}{} {}", values, cause, chief.write),
                concurrent);
  diagnosis.evidence = writes;
  return diagnosis;
}

// Whether a reply could be pieced together from others: its elements are among theirs.
bool is_part_of(const Reply& reply, std::span<const Reply> whole) {
  Array elements;
  for (const Reply& each : whole) {
    if (each.is<Array>()) std::ranges::copy(*each.as<Array>(), std::back_inserter(elements));
  }
  return reply.is<Array>() && !elements.empty() &&
         std::ranges::all_of(*reply.as<Array>(), [&](const Reply& item) {
           return std::ranges::any_of(elements, [&](const Reply& other) { return equivalent(item, other); });
         });
}

bool is_collection(const model::KeyState& key_state) {
  return key_state.value && !std::holds_alternative<model::String>(*key_state.value);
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
      context.counterfactuals().find(may_have_seen_half, [](Experiment& experiment) {
        forget_replies(experiment.suspect());
        return experiment.has(Support::consistent);
      });
  if (observer == nullptr) return std::nullopt;
  return Diagnosis{
      observer->runs_script() ? "torn-script" : "torn-command",
      {observer->index, write.origin()},
      context.say("{}, and {} answered {}. No order of the writes beside them, such as {}, fits all "
                  "the replies: it is as if the latter read had seen its keys at different instants.",
                  context.answer(), observer->index, *context.parsed[observer->index].reply, write)};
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
    if (step.has_several_writes() && !find_mixture(context, std::array{&step}, true).empty())
      return half_applied(context, index);
  }
  return std::nullopt;
}

// A read of a collection that saw a concurrent write half done, with only some of its elements changed.
MaybeDiagnosis blame_half_done_write(ViolationContext& context) {
  if (context.wrong() == nullptr || context.wrong()->has(CommandSpec::writes) ||
      context.observed().is<Error>())
    return std::nullopt;
  const auto write = context.nearest_racer(context.wrong_keys());
  if (!write || !(is_collection(write->effect->before) || is_collection(write->effect->after)))
    return std::nullopt;
  AtomicRequest without_reply = context.culprit;
  forget_replies(without_reply);
  std::vector<Reply> replies;
  for (const KeyVersions& instant : instants_among(context.racers_of(context.culprit)))
    replies.push_back(context.tracer.attempt_on(without_reply, instant).replies[context.wrong_call]);
  if (!context.fits({{write->key(), {}}}) && !is_part_of(context.observed(), replies)) return std::nullopt;
  // A write outside the valid order may have come before or after other racers, so its states are unknown.
  std::string change;
  if (context.in_order[write->request().index] || context.racers_of(context.culprit).size() == 1) {
    const std::size_t call = write->effect->call;
    const auto before = context.states_before(write->request(), call).state_of(write->key());
    const auto after = context.states_before(write->request(), call + 1).state_of(write->key());
    if (before && after) change = context.say(" from {} to {}", *before, *after);
  }
  return torn_pair(
      context, *write,
      context.say(" while {} was changing {}{}. No order of the concurrent commands fits all the replies",
                  *write, write->key(), change));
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
  const std::size_t call = missed->effect->call;
  const Reply* recorded = missed->call().reply;
  const auto start = context.states_before(missed->request(), 0).state_of(missed->key());
  return torn_pair(context, *missed,
                   context.say(", and {} answered {}, as if each had run first{}", *missed,
                               recorded != nullptr ? *recorded : missed->step->replies[call],
                               start ? ", on " + context.formatter.holding(missed->key(), *start) : ""));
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
    return torn_pair(
        context, *late,
        context.say(", as if {} had written {} after {}, though other replies show that it ran before that",
                    *late, late->key(), *last),
        false);
  }
  return std::nullopt;
}

// The culprit missed a concurrent write. Real time allows that, but other replies show that the write had
// happened.
MaybeDiagnosis blame_unseen_racer(ViolationContext& context) {
  const auto missed = missed_racer(context);
  if (!missed || !context.reveals_state()) return std::nullopt;
  Diagnosis torn =
      torn_pair(context, *missed,
                context.say(", as if {} had not yet written {}, though other replies show that it had",
                            *missed, missed->key()));
  const bool seen_on_that_key =
      std::any_of(missed->step + 1, context.past().data() + context.placed, [&](const TracedRequest& step) {
        return step.uses({&missed->key(), 1}) && step.request.precedes(context.culprit);
      });
  if (missed->step->has_several_writes() && (!seen_on_that_key || context.wrong_keys().size() > 1))
    return torn;
  if (MaybeDiagnosis observer = torn_observer(context, *missed)) return observer;
  if (missed->request().lost)
    return Diagnosis{"acknowledged-write-lost", {}, torn.sentence, {missed->origin()}};
  if (seen_on_that_key)
    return Diagnosis{"stale-read", {context.wrong_origin()}, torn.sentence, {missed->origin()}};
  return torn;
}

}  // namespace redlin::explaining
