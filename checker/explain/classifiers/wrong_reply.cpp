// A reply that is wrong in itself, with no sign of a deeper fault.
#include <ranges>

#include <fmt/format.h>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/evidence.h"
#include "checker/explain/plain_commands.h"
#include "histories/format/anomaly_kinds.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t states_named_max = 3;

// when stock holds "4" and log is absent, after SETBIT stock 1 1 (line 2)
std::string circumstances_of(const ViolationContext& context) {
  std::vector<std::string> states;
  const std::size_t call = context.wrong() != nullptr ? context.wrong_call : 0;
  const KeyStates known = context.states_before(context.culprit, call);
  QualifiedKeys keys = context.wrong_keys();
  make_set(keys);
  for (const QualifiedKey& key : keys) {
    const auto state = known.state_of(key);
    if (!state) continue;
    // The timeline shows the key as it was before the whole transaction.
    const bool rewritten = std::ranges::any_of(context.modelled.effects, [&](const KeyEffect& effect) {
      return effect.call < call && effect.key == key && effect.touched;
    });
    states.push_back(context.say("{} {} {}{}", key, state->value ? "holds" : "is", *state,
                                 rewritten ? " by that point of the transaction" : ""));
  }
  if (states.size() > states_named_max) states.clear();
  std::vector<std::string> causes;
  for (const TracedEffect& write : writes_behind(context, false)) {
    if (!is_plain(write.call()) || write.effect->before.deadline != write.effect->after.deadline)
      causes.insert(causes.begin(), context.formatter.brief(write.origin()));
  }
  return fmt::format("{}{}{}{}", states.empty() ? "" : " when ", fmt::join(states, " and "),
                     causes.empty() ? "" : ", after ", fmt::join(causes, " and "));
}

Diagnosis plainly_wrong(const ViolationContext& context, std::string_view kind) {
  // The model words its errors in its own way, and only their codes are those of Redis.
  const Error* error = context.expected().as<Error>();
  const auto racer = context.nearest_racer(context.keys);
  const bool others = context.may_allow_others();
  const auto last = context.last_write(context.wrong_keys());
  std::string circumstances;
  if (!racer) {
    circumstances = circumstances_of(context) + (others ? ", among other legal replies" : "");
  } else {
    circumstances = context.say("{}{}. It raced with {}, and no order fits all the replies",
                                others ? " in one possible order" : " here",
                                others && last ? context.say(", after {}", *last) : "", *racer);
  }
  return {kind,
          {context.wrong_origin()},
          context.say("{}, but Redis {} {}{}.{}", context.answer(),
                      error != nullptr ? "fails it with" : "answers",
                      error != nullptr ? Status{std::string(error->code())} : context.expected(),
                      circumstances, context.formatter.difference(context.observed(), context.expected())),
          {racer ? racer->origin() : context.culprit.index}};
}

bool has_pipeline(const ParsedHistory& parsed) {
  return std::ranges::any_of(std::views::iota(OperationIndex{0}, parsed.size()), [&](OperationIndex index) {
    const auto previous = parsed.previous(index);
    return previous && parsed[*previous].return_ns >= parsed[index].call_ns;
  });
}

}  // namespace

MaybeDiagnosis blame_type_check(ViolationContext& context) {
  const std::vector<const KeyEffect*> effects = context.wrong_effects();
  const auto held =
      std::ranges::find_if(effects, [](const KeyEffect* each) { return each->before.value.has_value(); });
  if (context.wrong() == nullptr || held == effects.end() || context.observed().is<Error>())
    return std::nullopt;
  const KeyEffect& effect = **held;
  const CommandCall& call = *context.wrong();
  const bool refused =
      context.expected().is<Error>() && context.expected().as<Error>()->code() == "WRONGTYPE";
  // SETNX and its kin decline a key of another type without an error.
  const bool declined = call.spec->family == Family::string && call.may_write() && !effect.touched &&
                        !std::holds_alternative<model::String>(*effect.before.value);
  if (!refused && !declined) return std::nullopt;
  // If a concurrent write changed the key's type, the fault may be one of ordering instead.
  for (const TracedRequest* racer : context.racers_of(context.culprit)) {
    if (const auto write = racer->write_to({&effect.key, 1}); write && write->effect->changes_type())
      return std::nullopt;
  }
  const bool hidden =
      context.culprit.multi && context.observed().is<Null>() && call.may_write() && is_plain(call);
  return plainly_wrong(context, hidden ? "runtime-error-mishandled" : "wrong-type-accepted");
}

Diagnosis blame_reply(ViolationContext& context) {
  const bool failed = context.observed().is<Error>();
  std::string_view kind = failed ? "unexpected-error" : "wrong-reply";
  if (context.expected().is<Error>()) kind = failed ? "wrong-error-code" : "missing-error";
  Diagnosis diagnosis = plainly_wrong(context, kind);
  // A plain command is likely right, and shows what an earlier write did wrong: the one that made the value,
  // rather than one that only handed it on.
  std::vector<TracedEffect> odd = writes_behind(context, true);
  std::erase_if(odd, [](const TracedEffect& write) { return is_plain(write.call()); });
  if (!odd.empty() && is_plain(*context.wrong())) {
    const auto source = std::ranges::find_if(odd, [](const TracedEffect& write) {
      const CommandCall& call = write.call();
      return write.effect->touched &&
             !(call.is("RENAME") || call.is("RENAMENX") || call.is("COPY") || call.is("MOVE"));
    });
    diagnosis.commands.push_back((source != odd.end() ? *source : odd.front()).origin());
  }
  const auto is_odd_write = [](const CommandCall& call) { return call.may_write() && !is_plain(call); };
  if (context.reveals_state() && odd.empty() && std::ranges::none_of(context.culprit.calls, is_odd_write))
    return diagnosis;
  for (const AnomalyKind& each : anomaly_kinds()) {
    const bool possible = each.name != "pipeline-reordered" || has_pipeline(context.parsed);
    if (each.family == AnomalyFamily::inferred && possible) diagnosis.not_ruled_out.push_back(each.name);
  }
  return diagnosis;
}

}  // namespace redlin::explaining
