// A blocked client that was served too late, too early, or after it had gone.
#include <fmt/core.h>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/recheck.h"
#include "checker/redis/waiters.h"

namespace redlin::explaining {
namespace {

bool timed_out(const AtomicRequest& pop) {
  const CommandCall* call = pop.may_wait() ? &pop.calls.front() : nullptr;
  return call != nullptr && call->reply != nullptr && call->reply->is<Null>() &&
         static_cast<double>(pop.return_ns) - static_cast<double>(pop.call_ns) >=
             static_cast<double>(model::least_wait_ns(call->command.args()));
}

// A pop that timed out, and without which the culprit's reply is right. See waiters.h for the rule.
const AtomicRequest* find_overtaken_waiter(ViolationContext& context) {
  const auto waited_first = [&](const AtomicRequest& pop) {
    return timed_out(pop) && pop.overlaps(context.culprit) &&
           wait_of(context.parsed[pop.index]).arrived_by_ns < context.culprit.call_ns;
  };
  if (std::ranges::none_of(context.steps, waited_first, &TracedRequest::request)) return nullptr;
  return context.counterfactuals().find(waited_first, [](Experiment& experiment) {
    experiment.suspect().fate = AtomicRequest::Fate::discarded;
    return experiment.has(Support::culprit);
  });
}

}  // namespace

MaybeDiagnosis blame_lost_wakeup(ViolationContext& context) {
  const bool own = timed_out(context.culprit);
  if (auto diagnosis = own ? blame_closed_waiter(context) : std::nullopt) return diagnosis;
  const AtomicRequest* pop = own ? &context.culprit : find_overtaken_waiter(context);
  if (pop == nullptr) return std::nullopt;
  std::optional<TracedEffect> supply;
  for (const TracedRequest& step : own ? context.past() : context.steps) {
    for (const KeyEffect& effect : step.effects) {
      const bool awaited = pop->calls.front().names(effect.key) &&
                           (own ? context.modelled.write_to({&effect.key, 1}).has_value()
                                : context.modelled.uses({&effect.key, 1}));
      if (awaited && effect.after.value && effect.changes_type()) supply = {&step, &effect};
    }
  }
  // What was there before the pop was sent needs no waking.
  if (!supply || supply->request().precedes(*pop)) return std::nullopt;
  return Diagnosis{
      !own && context.culprit.may_wait() ? "waiter-overtaken" : "blocked-client-not-woken",
      {supply->origin()},
      context.say("{} timed out, though {} had filled {} while it waited.{}", pop->index, *supply,
                  supply->key(), own ? "" : fmt::format(" It was waiting first, yet {}.", context.answer())),
      {pop->index}};
}

MaybeDiagnosis blame_closed_waiter(ViolationContext& context) {
  const auto has_closed = [&](const AtomicRequest& pop) {
    return pop.lost && pop.may_wait() && pop.return_ns < context.culprit.return_ns && context.may_affect(pop);
  };
  if (!context.parsed.is_short()) return std::nullopt;
  for (OperationIndex index = context.parsed.size(); index-- > 0;) {
    if (!context.parsed[index].lost || !context.parsed.ends_request(index) ||
        !has_closed(context.parsed.request(index)))
      continue;
    History open = context.parsed.history();
    for (Operation& operation : open.operations) {
      if (operation.lost && operation.client == context.parsed[index].client) operation.return_ns = never_ns;
    }
    const RedisVerdict verdict = check_within(recheck_steps_max, open, context.options);
    const auto* still = std::get_if<RedisViolation>(&verdict);
    if (still != nullptr ? context.parsed[still->culprit].return_ns <= context.culprit.return_ns
                         : !std::holds_alternative<checker::Linearizable>(verdict))
      return std::nullopt;
    return context.as_if("blocked-client-outlives-connection", index,
                         context.say("{} had been served after its connection closed", index), {index});
  }
  return std::nullopt;
}

// A script cannot be split as a transaction can. So the pop is tried on each state that the script gives a
// key, and the script on the keys as the pop then leaves them.
MaybeDiagnosis blame_early_service(ViolationContext& context) {
  if (!context.culprit.runs_script() || context.wrong() == nullptr) return std::nullopt;
  const auto fits_after = [&](const AtomicRequest& pop, const QualifiedKey& source,
                              const model::KeyState& state) {
    const TracedRequest served = context.tracer.attempt_on(pop, {{source, state}});
    const auto after_pop = [&](const QualifiedKey& key, const model::KeyState&, bool,
                               model::Choices& choices) {
      const auto write = served.write_to({&key, 1});
      return write && choices.pick(2) == 1 ? std::optional(write->effect->after) : std::nullopt;
    };
    return served.fits && served.write_to({&source, 1}) &&
           context.tracer.attempt(context.culprit, after_pop).fits;
  };
  for (const TracedRequest& step : context.steps) {
    const AtomicRequest& pop = step.request;
    if (!pop.may_wait() || pop.lost || !pop.overlaps(context.culprit)) continue;
    for (const KeyEffect& effect : context.modelled.effects) {
      const auto serves = [&](const model::KeyState& state) { return fits_after(pop, effect.key, state); };
      if (!effect.touched || !(std::ranges::any_of(effect.passed, serves) || serves(effect.after))) continue;
      return context.as_if(
          "blocked-client-served-early", context.wrong_origin(),
          context.formatter.operation(pop.index) + " had been served in the middle of the script",
          {pop.index});
    }
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
