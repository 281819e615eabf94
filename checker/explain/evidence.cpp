#include "checker/explain/evidence.h"

#include <ranges>

#include "checker/explain/plain_commands.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t doubted_replies_max = 32;
constexpr std::size_t observers_max = 4;
constexpr std::size_t state_writes_max = 3;
constexpr std::size_t whole_queue_max = 4;  // Of a longer one, only the commands that matter are shown.

void add_transaction(const ViolationContext& context, const Diagnosis& diagnosis, OperationIndex index,
                     std::vector<OperationIndex>& evidence) {
  const AtomicRequest request = context.parsed.request(index);
  if (!request.multi) return;
  evidence.push_back(*request.multi);
  const bool about_watches =
      diagnosis.kind.starts_with("watch") || diagnosis.kind.find("abort") != std::string_view::npos ||
      diagnosis.kind == "shared-connection" || request.fate == AtomicRequest::Fate::aborted;
  const bool could_abort =
      index == context.culprit.index && std::ranges::any_of(context.failed.allowed, &Reply::is<Null>);
  if (about_watches || could_abort)
    evidence.insert(evidence.end(), request.watches.begin(), request.watches.end());
  if (request.calls.size() > whole_queue_max) return;
  for (const CommandCall& call : request.calls) {
    const auto is_named = [&](const QualifiedKey& key) { return call.names(key); };
    if (index == context.culprit.index || std::ranges::any_of(context.keys, is_named))
      evidence.push_back(call.origin);
  }
}

void add_selection(const ParsedHistory& parsed, OperationIndex index, std::vector<OperationIndex>& evidence) {
  if (parsed.database(index) == 0) return;
  auto at = parsed.previous(index);
  while (at && parsed.database(*at) == parsed.database(index)) at = parsed.previous(*at);
  if (at) evidence.push_back(*at);
}

// Whether to show the replies that the checker's proof names. A fault that has a name has its own evidence.
bool rests_on_proof(const ViolationContext& context, const Diagnosis& diagnosis) {
  return !context.failed.evidence.empty() && (!context.parsed.is_short() || diagnosis.kind == "wrong-reply");
}

}  // namespace

std::vector<TracedEffect> writes_behind(const ViolationContext& context, bool with_racers) {
  if (context.wrong() == nullptr) return {};
  QualifiedKeys keys = context.wrong_keys();
  std::vector<TracedEffect> writes;
  const auto consider = [&](const TracedRequest& step, const KeyEffect& effect) {
    const TracedEffect use{&step, &effect};
    const bool races = step.request.overlaps(context.culprit) && &step != &context.modelled;
    if (writes.size() == state_writes_max || std::ranges::count(keys, effect.key) == 0 ||
        (races && !with_racers))
      return;
    if (!writes.empty() && writes.back().origin() == use.origin()) return;
    // The latest attempt to write is shown even if it changes nothing in the model, as it may have changed
    // the server's key.
    if (effect.touched || (writes.empty() && use.call().may_write() && use.call().names(effect.key, true)))
      writes.push_back(use);
    if (!effect.touched) return;
    const bool replaces = effect.changes_type() || use.call().is("SET") || use.call().is("MSET");
    if (replaces && step.request.precedes(context.culprit)) std::erase(keys, effect.key);
    // A write such as RENAME may only hand on what an earlier one did wrong.
    if (!effect.after.value || is_plain(use.call())) return;
    for (const KeyEffect& source : step.effects) {
      if (source.call == effect.call && source.key != effect.key && source.before.value)
        keys.push_back(source.key);
    }
  };
  for (const KeyEffect& effect : std::views::reverse(context.modelled.effects)) {
    if (effect.call < context.wrong_call) consider(context.modelled, effect);
  }
  for (const TracedRequest& step : std::views::reverse(context.past())) {
    for (const KeyEffect& effect : std::views::reverse(step.effects)) consider(step, effect);
  }
  return writes;
}

void add_observers(ViolationContext& context, Diagnosis& diagnosis) {
  if (rests_on_proof(context, diagnosis)) return;
  Counterfactuals& counterfactuals = context.counterfactuals();
  const std::vector<OperationIndex> shown = complete_evidence(context, diagnosis);
  std::vector<std::size_t> doubted;
  for (const std::size_t position : counterfactuals.nearest()) {
    const bool is_shown = std::ranges::binary_search(shown, counterfactuals.subhistory()[position].index);
    if (!is_shown && doubted.size() < doubted_replies_max) doubted.push_back(position);
  }
  // Whether the violation remains when the replies of `doubted` are ignored, but for the first `count`. The
  // loop below bisects on `count` to find one needed reply at a time, which then leaves `doubted`.
  const auto stands = [&](std::size_t count) {
    Experiment experiment{counterfactuals, counterfactuals.subhistory(), counterfactuals.nearest().front()};
    for (const std::size_t position : std::span(doubted).subspan(count))
      forget_replies(experiment.requests[position]);
    return !experiment.has(Support::culprit);
  };
  for (std::size_t enough = doubted.size(), found = 0; enough > 0 && found < observers_max && !stands(0);
       ++found) {
    for (std::size_t too_few = 0; enough - too_few > 1;) {
      const std::size_t middle = (too_few + enough) / 2;
      (stands(middle) ? enough : too_few) = middle;
    }
    const auto needed = doubted.begin() + static_cast<std::ptrdiff_t>(--enough);
    diagnosis.evidence.push_back(counterfactuals.subhistory()[*needed].index);
    doubted.erase(needed);
  }
}

std::vector<OperationIndex> complete_evidence(const ViolationContext& context, const Diagnosis& diagnosis) {
  std::vector<OperationIndex> evidence = diagnosis.evidence;
  std::ranges::copy(diagnosis.commands, std::back_inserter(evidence));
  if (rests_on_proof(context, diagnosis))
    std::ranges::copy(context.failed.evidence, std::back_inserter(evidence));
  evidence.insert(evidence.end(), {context.culprit.index, context.wrong_origin()});
  // A tear names its own racers, and needs the state from which the race started.
  const bool torn = diagnosis.kind == "torn-command" || diagnosis.kind == "torn-script";
  for (const TracedEffect& write : writes_behind(context, !torn)) evidence.push_back(write.origin());
  for (OperationIndex index : std::vector(evidence)) {
    if (context.parsed.role(index) == TransactionRole::queued)
      index = evidence.emplace_back(context.parsed.end_of_transaction(index));
    add_transaction(context, diagnosis, index, evidence);
    add_selection(context.parsed, index, evidence);
  }
  make_set(evidence);
  return evidence;
}

}  // namespace redlin::explaining
