// A transaction or a script whose commands did not run as one, or in their order.
#include <fmt/core.h>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/plain_commands.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t boundaries_max = 12;

// Makes two transactions of one, the second starting at the call `boundary`; or, with none, one of each call.
void split(Subhistory& subhistory, std::size_t position, std::optional<std::size_t> boundary = {}) {
  const AtomicRequest whole = subhistory[position];
  Subhistory pieces;
  for (std::size_t call = 0; call < whole.calls.size(); ++call) {
    if (call == 0 || !boundary || call == *boundary) {
      pieces.push_back(whole);
      pieces.back().calls.clear();
      if (call > 0) pieces.back().watches.clear();
    }
    pieces.back().calls.push_back(whole.calls[call]);
  }
  const auto place = subhistory.erase(subhistory.begin() + static_cast<std::ptrdiff_t>(position));
  subhistory.insert(place, pieces.begin(), pieces.end());
}

// A split that only puts off a wrong reply of the transaction itself explains nothing.
bool split_helps(Counterfactuals& counterfactuals, const CounterfactualResult& result,
                 const AtomicRequest& exec) {
  return result.reach != return_point_of(exec) && counterfactuals.explains_culprit(result);
}

// Splits the transaction at one point if that is enough, as that shows most clearly what ran inside it.
Trace trace_torn(Counterfactuals& counterfactuals, const AtomicRequest& exec) {
  const std::size_t boundaries = std::min(exec.calls.size(), boundaries_max);
  for (std::size_t boundary = 1; boundary <= boundaries; ++boundary) {
    Subhistory subhistory = counterfactuals.subhistory();
    split(subhistory, static_cast<std::size_t>(&exec - counterfactuals.subhistory().data()),
          boundary < boundaries ? std::optional(boundary) : std::nullopt);
    if (const CounterfactualResult result = counterfactuals.check(subhistory);
        split_helps(counterfactuals, result, exec))
      return counterfactuals.trace(subhistory, result);
  }
  return {};
}

// What ran between two pieces of a transaction and shares a key with it, of which one of them writes.
struct Interleaving {
  const TracedRequest* interleaved = nullptr;
  OperationIndex after = 0;  // The queued commands on either side.
  OperationIndex before = 0;
};

Interleaving find_interleaving(const Trace& steps, const AtomicRequest& exec, OperationIndex culprit) {
  QualifiedKeys used;
  QualifiedKeys written;
  for (const TracedRequest& step : steps) {
    for (const KeyEffect& effect : step.effects) {
      if (step.request.index == exec.index && effect.key.database >= 0)
        (effect.touched ? written : used).push_back(effect.key);
    }
  }
  Interleaving found;
  std::size_t done = 0;
  for (const TracedRequest& step : steps) {
    if (step.request.index == exec.index) {
      done += step.request.calls.size();
    } else if (done > 0 && done < exec.calls.size() && (step.uses(written) || step.write_to(used)) &&
               (found.interleaved == nullptr || step.request.index == culprit)) {
      found = {&step, exec.calls[done - 1].origin, exec.calls[done].origin};
    }
  }
  return found;
}

MaybeDiagnosis torn_transaction(ViolationContext& context, const AtomicRequest& exec) {
  const Formatter& formatter = context.formatter;
  const Trace steps = trace_torn(context.counterfactuals(), exec);
  const auto [interleaved, after, before] = find_interleaving(steps, exec, context.culprit.index);
  Diagnosis diagnosis{
      exec.lost ? "half-applied-exec" : "torn-exec", {exec.index}, "", {exec.index}, true, true};
  if (exec.lost) {
    diagnosis.sentence = fmt::format("{}, which shows only part of the writes of {}, whose reply never came.",
                                     context.answer(), formatter.operation(exec.index));
    return diagnosis;
  }
  // If nothing ran between the pieces, the split helped only by aborting two watchers, which is no tear.
  if (interleaved == nullptr) return std::nullopt;
  const bool waited = interleaved->request.may_wait();
  if (waited) diagnosis.kind = "blocked-client-served-early";
  diagnosis.sentence = fmt::format(
      "{}, as if {} {} in the middle of {}, between {} and {}.", context.answer(),
      interleaved->request.index == context.culprit.index ? "it"
                                                          : formatter.operation(interleaved->request.index),
      waited ? "had been served" : "had run",
      exec.index == context.culprit.index ? "the transaction" : formatter.operation(exec.index),
      formatter.brief(after), formatter.brief(before));
  diagnosis.evidence.insert(diagnosis.evidence.end(), {interleaved->request.index, after, before});
  return diagnosis;
}

// What a waiting pop leaves, if it is served from some state that the culprit gives a key.
KeyVersions served_from_culprit(const ViolationContext& context, const AtomicRequest& pop) {
  for (const KeyEffect& effect : context.modelled.effects) {
    std::vector<model::KeyState> states = effect.passed;
    states.push_back(effect.after);
    for (const model::KeyState& state : states) {
      const TracedRequest served = context.tracer.attempt_on(pop, {{effect.key, state}});
      if (!effect.touched || !served.fits || !served.write_to({&effect.key, 1})) continue;
      KeyVersions left;
      for (const KeyEffect& each : served.effects) {
        if (each.touched) left[each.key] = each.after;
      }
      return left;
    }
  }
  return {};
}

}  // namespace

MaybeDiagnosis blame_split_transaction(ViolationContext& context) {
  Counterfactuals& counterfactuals = context.counterfactuals();
  const auto divisible = [&](const AtomicRequest& request) {
    return request.multi && request.ran() && request.calls.size() > 1 &&
           (request.lost ||
            std::ranges::any_of(counterfactuals.subhistory(), [&](const AtomicRequest& other) {
              return other.client != request.client && other.overlaps(request);
            }));
  };
  const AtomicRequest* torn =
      context.find_suspect(divisible, [&](Subhistory& subhistory, std::size_t position) {
        split(subhistory, position);
        return split_helps(counterfactuals, counterfactuals.check(subhistory),
                           counterfactuals.subhistory()[position]);
      });
  return torn != nullptr ? torn_transaction(context, *torn) : std::nullopt;
}

// A blocked pop that was served in the middle of a script. A script cannot be split as a transaction can, so
// it is run on the keys as the pop would leave them.
MaybeDiagnosis blame_early_service(ViolationContext& context) {
  if (!context.culprit.runs_script() || context.wrong() == nullptr) return std::nullopt;
  for (const TracedRequest& step : context.steps) {
    const AtomicRequest& pop = step.request;
    if (!pop.may_wait() || pop.lost || !pop.overlaps(context.culprit)) continue;
    const KeyVersions left = served_from_culprit(context, pop);
    const auto after_pop = [&](const QualifiedKey& key, const model::KeyState&, bool,
                               model::Choices& choices) {
      const auto version = left.find(key);
      return version != left.end() && choices.pick(2) == 1 ? std::optional(version->second) : std::nullopt;
    };
    if (left.empty() || !context.tracer.attempt(context.culprit, after_pop).fits) continue;
    return Diagnosis{"blocked-client-served-early",
                     {context.wrong_origin()},
                     context.as_if(context.formatter.operation(pop.index) +
                                   " had been served in the middle of the script"),
                     {pop.index},
                     true};
  }
  return std::nullopt;
}

MaybeDiagnosis blame_own_writes(ViolationContext& context) {
  const AtomicRequest& exec = context.culprit;
  if (!exec.multi || context.wrong() == nullptr || !context.reveals_state()) return std::nullopt;
  const QualifiedKeys keys = context.wrong_keys();
  // The state before each earlier command in turn, from the last.
  KeyVersions versions;
  for (auto effect = context.modelled.effects.rbegin(); effect != context.modelled.effects.rend(); ++effect) {
    if (effect->call > context.wrong_call) continue;
    versions[effect->key] = effect->before;
    const CommandCall& write = exec.calls[effect->call];
    const bool counts = effect->call < context.wrong_call && effect->touched && is_plain(write) &&
                        std::ranges::count(keys, effect->key) > 0;
    if (!counts || !context.tracer.attempt_on(exec.only(context.wrong_call), versions).fits) continue;
    return Diagnosis{
        "own-writes-unseen",
        {context.wrong_origin()},
        context.as_if(context.formatter.brief(write.origin) + ", queued before it, had not run yet"),
        {write.origin},
        true};
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
