#include "checker/explain/classifiers/watch_interval.h"

namespace redlin::explaining {

WatchInterval::WatchInterval(const ViolationContext& whole, const AtomicRequest& transaction,
                             std::span<const TracedRequest> steps_before)
    : context(whole),
      exec(transaction),
      steps(steps_before),
      keys(whole.parsed.watched_keys(transaction)),
      subject(whole.formatter.operation(transaction.index)) {}

AtomicRequest WatchInterval::watch_of(const QualifiedKey& key) const {
  const auto watch = std::ranges::find_if(exec.watches, [&](OperationIndex index) {
    return std::ranges::count(context.parsed[index].command.args().subspan(1), key.name) > 0;
  });
  return context.parsed.request(*watch);
}

bool WatchInterval::falls_within(const TracedEffect& use) const {
  return watch_of(use.key()).precedes(use.request()) && use.request().precedes(exec);
}

bool WatchInterval::may_fall_within(const TracedEffect& use) const {
  return !use.request().precedes(watch_of(use.key())) && !exec.precedes(use.request());
}

std::vector<TracedEffect> WatchInterval::writes(std::span<const QualifiedKey> written,
                                                const EffectFilter& is_wanted) const {
  std::vector<TracedEffect> found;
  for (const TracedRequest& step : steps) {
    for (const KeyEffect& effect : step.effects) {
      const bool concerned =
          effect.touched && step.request.index != exec.index && std::ranges::count(written, effect.key) > 0;
      if (concerned && is_wanted({&step, &effect})) found.push_back({&step, &effect});
    }
  }
  return found;
}

std::optional<TracedEffect> WatchInterval::last_write(const QualifiedKey& key,
                                                      const EffectFilter& is_wanted) const {
  const std::vector<TracedEffect> found = writes({&key, 1}, is_wanted);
  return found.empty() ? std::nullopt : std::optional(found.back());
}

std::optional<TracedEffect> WatchInterval::deadline_setter(const QualifiedKey& key,
                                                           const AtomicRequest& limit) const {
  const auto write = last_write(key, [&](const TracedEffect& use) { return !limit.precedes(use.request()); });
  return write && write->effect->after.deadline ? write : std::nullopt;
}

Diagnosis WatchInterval::diagnosis_on(std::string_view kind, const TracedEffect& use,
                                      std::string sentence) const {
  Diagnosis diagnosis{kind, {use.origin()}, std::move(sentence), {exec.index}};
  diagnosis.show(use);
  if (const auto earlier =
          last_write(use.key(), [&](const TracedEffect& each) { return each.step < use.step; }))
    diagnosis.show(*earlier);
  return diagnosis;
}

// The culprit is an EXEC that aborted without cause, or had to abort and did not.
MaybeDiagnosis blame_own_watch(ViolationContext& context) {
  const AtomicRequest& exec = context.culprit;
  if (exec.fate == AtomicRequest::Fate::aborted) return needless_abort({context, exec, context.steps});
  const bool may_commit = std::ranges::any_of(context.failed.allowed, &Reply::is<Array>);
  if (!exec.ran() || exec.watches.empty() || may_commit) return std::nullopt;
  MaybeDiagnosis diagnosis = sure_missed_abort({context, exec, context.past()});
  // Later replies may show that the write was undone, which leaves the watch innocent.
  if (diagnosis && std::ranges::count(diagnosis->not_ruled_out, "runtime-error-mishandled") > 0) {
    if (MaybeDiagnosis rollback = blame_rollback(context)) return rollback;
  }
  return diagnosis;
}

// The replies fit once some EXEC's watch is ignored, though the culprit may be another operation.
MaybeDiagnosis blame_any_watch(ViolationContext& context) {
  Trace steps;
  const AtomicRequest* exec = context.find_suspect(
      [](const AtomicRequest& request) {
        return request.fate == AtomicRequest::Fate::aborted || (request.ran() && !request.watches.empty());
      },
      [&](Subhistory& subhistory, std::size_t position) {
        Counterfactuals& counterfactuals = context.counterfactuals();
        AtomicRequest& request = subhistory[position];
        request.watches.clear();
        if (!request.ran()) forget_replies(request);
        const CounterfactualResult result = counterfactuals.check(subhistory);
        const bool conclusive = request.index == context.culprit.index || context.reveals_state();
        if (!(conclusive ? counterfactuals.explains_culprit(result)
                         : counterfactuals.is_needed_by_later_replies(result)))
          return false;
        steps = counterfactuals.trace(subhistory, result);
        return true;
      });
  if (exec == nullptr) return std::nullopt;
  const auto own =
      std::ranges::find(steps, exec->index, [](const TracedRequest& step) { return step.request.index; });
  const WatchInterval interval(context, *exec, {steps.begin(), own});
  MaybeDiagnosis diagnosis = exec->ran() ? sure_missed_abort(interval) : needless_abort(interval);
  if (!diagnosis) diagnosis = racing_missed_abort(interval);
  if (diagnosis) diagnosis->needs_observers = true;
  return diagnosis;
}

}  // namespace redlin::explaining
