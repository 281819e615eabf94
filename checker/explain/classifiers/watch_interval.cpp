#include "checker/explain/classifiers/watch_interval.h"

#include <ranges>

namespace redlin::explaining {

AtomicRequest WatchInterval::watch_of(const QualifiedKey& key) const {
  const auto watch = std::ranges::find_if(exec.watches, [&](OperationIndex index) {
    return std::ranges::count(context.parsed[index].command.args().subspan(1), key.name) > 0;
  });
  return context.parsed.request(*watch);
}

std::vector<TracedEffect> WatchInterval::writes(std::span<const QualifiedKey> written) const {
  std::vector<TracedEffect> found;
  for (const TracedRequest& step : steps) {
    for (const KeyEffect& effect : step.effects) {
      if (effect.touched && std::ranges::count(written, effect.key) > 0 && may_hold(step.request, effect.key))
        found.push_back({&step, &effect});
    }
  }
  return found;
}

std::optional<TracedEffect> WatchInterval::deadline_setter(const QualifiedKey& key,
                                                           const AtomicRequest& limit) const {
  for (const TracedRequest& step : std::views::reverse(steps)) {
    const auto write = step.write_to({&key, 1});
    if (write && !limit.precedes(step.request)) return write->effect->after.deadline ? write : std::nullopt;
  }
  return std::nullopt;
}

Diagnosis WatchInterval::blame(std::string_view kind, std::vector<OperationIndex> commands,
                               std::string_view rest, std::vector<OperationIndex> evidence) const {
  evidence.push_back(exec.index);
  for (const TracedRequest& step : std::views::reverse(steps)) {
    const auto write = step.write_to(keys);
    if (!write || !step.request.precedes(watch_of(write->key()))) continue;
    evidence.push_back(write->origin());
    break;
  }
  return {kind, std::move(commands),
          context.say("{} {}{}.", exec.index, exec.ran() ? "committed" : "aborted", rest),
          std::move(evidence)};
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
  const AtomicRequest* exec = context.counterfactuals().find(
      [](const AtomicRequest& request) {
        return request.fate == AtomicRequest::Fate::aborted || (request.ran() && !request.watches.empty());
      },
      [&](Experiment& experiment) {
        AtomicRequest& request = experiment.suspect();
        request.watches.clear();
        if (!request.ran()) forget_replies(request);
        const bool conclusive = request.index == context.culprit.index || context.reveals_state();
        if (!experiment.has(conclusive ? Support::culprit : Support::confirmed)) return false;
        steps = experiment.trace();
        return true;
      });
  if (exec == nullptr) return std::nullopt;
  const auto own =
      std::ranges::find(steps, exec->index, [](const TracedRequest& step) { return step.request.index; });
  const WatchInterval interval{context, *exec, {steps.begin(), own}};
  const MaybeDiagnosis diagnosis = exec->ran() ? sure_missed_abort(interval) : needless_abort(interval);
  return diagnosis ? diagnosis : racing_missed_abort(interval);
}

}  // namespace redlin::explaining
