#include "checker/explain/theories/vigil.h"

namespace redlin::explaining {

Vigil::Vigil(const Inquiry& whole, const Request& transaction, std::span<const Step> steps_before)
    : inquiry(whole),
      exec(transaction),
      steps(steps_before),
      keys(whole.outline.watched_keys(transaction)),
      subject(whole.words.operation(transaction.index)) {}

Request Vigil::watch_of(const KeyName& key) const {
  const auto watch = std::ranges::find_if(exec.watches, [&](OperationIndex index) {
    return std::ranges::count(inquiry.outline[index].command.args().subspan(1), key.name) > 0;
  });
  return inquiry.outline.request(*watch);
}

bool Vigil::falls_within(const Use& use) const {
  return watch_of(use.key()).precedes(use.request()) && use.request().precedes(exec);
}

bool Vigil::may_fall_within(const Use& use) const {
  return !use.request().precedes(watch_of(use.key())) && !exec.precedes(use.request());
}

std::vector<Use> Vigil::writes(std::span<const KeyName> written, const Wanted& is_wanted) const {
  std::vector<Use> found;
  for (const Step& step : steps) {
    for (const Effect& effect : step.effects) {
      const bool concerned =
          effect.touched && step.request.index != exec.index && std::ranges::count(written, effect.key) > 0;
      if (concerned && is_wanted({&step, &effect})) found.push_back({&step, &effect});
    }
  }
  return found;
}

std::optional<Use> Vigil::last_write(const KeyName& key, const Wanted& is_wanted) const {
  const std::vector<Use> found = writes({&key, 1}, is_wanted);
  return found.empty() ? std::nullopt : std::optional(found.back());
}

std::optional<Use> Vigil::deadline_setter(const KeyName& key, const Request& limit) const {
  const auto write = last_write(key, [&](const Use& use) { return !limit.precedes(use.request()); });
  return write && write->effect->after.deadline ? write : std::nullopt;
}

Finding Vigil::finding_on(std::string_view kind, const Use& use, std::string sentence) const {
  Finding finding{kind, {use.origin()}, std::move(sentence), {exec.index}};
  finding.show(use);
  if (const auto earlier = last_write(use.key(), [&](const Use& each) { return each.step < use.step; }))
    finding.show(*earlier);
  return finding;
}

Theory blame_own_watch(Inquiry& inquiry) {
  const Request& exec = inquiry.culprit;
  if (exec.fate == Request::Fate::aborted) return needless_abort({inquiry, exec, inquiry.steps});
  const bool may_commit = std::ranges::any_of(inquiry.failed.allowed, &Reply::is<Array>);
  if (!exec.ran() || exec.watches.empty() || may_commit) return std::nullopt;
  Theory finding = sure_missed_abort({inquiry, exec, inquiry.past()});
  // Later replies may show that the write was undone, which leaves the watch innocent.
  if (finding && std::ranges::count(finding->not_ruled_out, "runtime-error-mishandled") > 0) {
    if (Theory rollback = blame_rollback(inquiry)) return rollback;
  }
  return finding;
}

Theory blame_any_watch(Inquiry& inquiry) {
  Steps steps;
  const Request* exec = inquiry.find_suspect(
      [](const Request& request) {
        return request.fate == Request::Fate::aborted || (request.ran() && !request.watches.empty());
      },
      [&](Cast& cast, std::size_t position) {
        Stage& stage = inquiry.stage();
        Request& request = cast[position];
        request.watches.clear();
        if (!request.ran()) forget_replies(request);
        const Rehearsal rehearsal = stage.rehearse(cast);
        const bool telling = request.index == inquiry.culprit.index || inquiry.is_telling();
        if (!(telling ? stage.excuses(rehearsal) : stage.is_confirmed(rehearsal))) return false;
        steps = stage.trace(cast, rehearsal);
        return true;
      });
  if (exec == nullptr) return std::nullopt;
  const auto own = std::ranges::find(steps, exec->index, [](const Step& step) { return step.request.index; });
  const Vigil vigil(inquiry, *exec, {steps.begin(), own});
  Theory finding = exec->ran() ? sure_missed_abort(vigil) : needless_abort(vigil);
  if (!finding) finding = racing_missed_abort(vigil);
  if (finding) finding->needs_observers = true;
  return finding;
}

}  // namespace redlin::explaining
