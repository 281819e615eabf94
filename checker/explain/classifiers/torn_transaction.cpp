// A transaction whose commands did not run as one, or in their order.
#include <ranges>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/plain_commands.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t boundaries_max = 12;

// Makes two transactions of the suspect, the second starting at the call `boundary`; or, with none, one of
// each call.
Experiment split(Experiment experiment, std::optional<std::size_t> boundary = {}) {
  const AtomicRequest whole = experiment.suspect();
  auto piece = experiment.requests.begin() + static_cast<std::ptrdiff_t>(experiment.position);
  piece->calls.resize(1);
  for (std::size_t call = 1; call < whole.calls.size(); ++call) {
    if (!boundary || call == *boundary) {
      piece = experiment.requests.insert(piece + 1, whole.only(call));
      piece->watches.clear();
    } else {
      piece->calls.push_back(whole.calls[call]);
    }
  }
  return experiment;
}

// Names what ran between two pieces of a transaction and shares a key with it, of which one of them writes.
// If nothing did, the split helped only by aborting two watchers, which is no tear.
MaybeDiagnosis torn_transaction(const ViolationContext& context, const AtomicRequest& exec,
                                const Trace& steps) {
  QualifiedKeys used;
  QualifiedKeys written;
  for (const TracedRequest& step : steps) {
    for (const KeyEffect& effect : step.effects) {
      if (step.request.index == exec.index && effect.key.database >= 0)
        (effect.touched ? written : used).push_back(effect.key);
    }
  }
  const Formatter& formatter = context.formatter;
  MaybeDiagnosis diagnosis;
  std::size_t done = 0;
  for (const TracedRequest& step : steps) {
    const AtomicRequest& other = step.request;
    if (other.index == exec.index) done += other.calls.size();
    const bool between = other.index != exec.index && done > 0 && done < exec.calls.size();
    const bool is_culprit = other.index == context.culprit.index;
    if (!between || !(step.uses(written) || step.write_to(used)) || (diagnosis && !is_culprit)) continue;
    const OperationIndex after = exec.calls[done - 1].origin;
    const OperationIndex before = exec.calls[done].origin;
    diagnosis = {other.may_wait() ? "blocked-client-served-early" : "torn-exec",
                 {exec.index},
                 context.say("{}, as if {} had {} in the middle of {}, between {} and {}.", context.answer(),
                             is_culprit ? "it" : formatter.operation(other.index),
                             other.may_wait() ? "been served" : "run", exec.index, formatter.brief(after),
                             formatter.brief(before)),
                 {other.index, after, before}};
  }
  return diagnosis;
}

}  // namespace

MaybeDiagnosis blame_split_transaction(ViolationContext& context) {
  const auto divisible = [&](const AtomicRequest& request) {
    const auto races = [&](const AtomicRequest& other) {
      return other.client != request.client && other.overlaps(request);
    };
    return request.multi && request.ran() && request.calls.size() > 1 &&
           (request.lost || std::ranges::any_of(context.counterfactuals().subhistory(), races));
  };
  Trace steps;
  const AtomicRequest* exec = context.counterfactuals().find(divisible, [&](Experiment& experiment) {
    if (!split(experiment).has(Support::culprit)) return false;
    // A split at one point, if that is enough, shows most clearly what ran inside the transaction.
    const std::size_t end = std::min(experiment.suspect().calls.size(), boundaries_max);
    std::size_t boundary = 1;
    while (boundary < end && !split(experiment, boundary).has(Support::culprit)) ++boundary;
    steps = (boundary < end ? split(experiment, boundary) : split(experiment)).trace();
    return true;
  });
  if (exec == nullptr) return std::nullopt;
  return exec->lost ? half_applied(context, exec->index) : torn_transaction(context, *exec, steps);
}

Diagnosis half_applied(const ViolationContext& context, OperationIndex lost) {
  return {"half-applied-exec",
          {lost},
          context.say("{}, which shows only part of the writes of {}, whose reply never came.",
                      context.answer(), lost)};
}

MaybeDiagnosis blame_own_writes(ViolationContext& context) {
  const AtomicRequest& exec = context.culprit;
  if (!exec.multi || context.wrong() == nullptr || !context.reveals_state()) return std::nullopt;
  const QualifiedKeys keys = context.wrong_keys();
  // The state before each earlier command in turn, from the last.
  KeyVersions versions;
  for (const KeyEffect& effect : std::views::reverse(context.modelled.effects)) {
    if (effect.call > context.wrong_call) continue;
    versions[effect.key] = effect.before;
    const CommandCall& write = exec.calls[effect.call];
    const bool counts = effect.call < context.wrong_call && effect.touched && is_plain(write) &&
                        std::ranges::count(keys, effect.key) > 0;
    if (!counts || !context.tracer.attempt_on(exec.only(context.wrong_call), versions).fits) continue;
    return context.as_if("own-writes-unseen", context.wrong_origin(),
                         context.formatter.brief(write.origin) + ", queued before it, had not run yet",
                         {write.origin});
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
