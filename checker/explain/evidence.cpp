#include "checker/explain/evidence.h"

#include <ranges>

#include "checker/explain/plain_commands.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t doubted_replies_max = 32;
constexpr std::size_t observers_max = 4;
constexpr std::size_t state_writes_max = 3;
constexpr std::size_t whole_queue_max = 4;  // Of a longer one, only the commands that matter are shown.

void add_state(const ViolationContext& context, std::vector<OperationIndex>& evidence) {
  for (const TracedEffect& write : writes_behind(context))
    evidence.insert(evidence.end(), {write.request().index, write.origin()});
}

// A write such as RENAME may only hand on what an earlier one did wrong.
void add_sources(const TracedEffect& write, QualifiedKeys& keys) {
  if (is_plain(write.call())) return;
  for (const KeyEffect& effect : write.step->effects) {
    if (effect.call == write.effect->call && effect.key != write.key() && effect.before.value)
      keys.push_back(effect.key);
  }
}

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
  for (const CommandCall& call : request.calls) {
    const bool shared =
        std::ranges::any_of(context.keys, [&](const QualifiedKey& key) { return call.names(key); });
    const bool shown = index == context.culprit.index ? request.calls.size() <= whole_queue_max
                                                      : shared && request.calls.size() <= whole_queue_max;
    if (shown) evidence.push_back(call.origin);
  }
}

void add_selection(const ParsedHistory& parsed, OperationIndex index, std::vector<OperationIndex>& evidence) {
  if (parsed.database(index) == 0) return;
  auto at = parsed.previous(index);
  while (at && parsed.database(*at) == parsed.database(index)) at = parsed.previous(*at);
  if (at) evidence.push_back(*at);
}

}  // namespace

std::vector<TracedEffect> writes_behind(const ViolationContext& context) {
  QualifiedKeys keys = context.wrong_keys();
  std::vector<TracedEffect> writes;
  for (const TracedRequest& step : std::views::reverse(context.past())) {
    for (const KeyEffect& effect : std::views::reverse(step.effects)) {
      const TracedEffect use{&step, &effect};
      if (writes.size() == state_writes_max) return writes;
      if (std::ranges::count(keys, effect.key) == 0) continue;
      if (!writes.empty() && writes.back().origin() == use.origin()) continue;
      // The latest attempt to write is shown even if it changes nothing in the model, as it may have changed
      // the server's key.
      const bool latest_try = writes.empty() && use.call().may_write() && use.call().names(effect.key, true);
      if (!effect.touched && !latest_try) continue;
      writes.push_back(use);
      const bool replaces =
          !effect.before.value || !effect.after.value || use.call().is("SET") || use.call().is("MSET");
      if (effect.touched && replaces && step.request.precedes(context.culprit)) std::erase(keys, effect.key);
      if (effect.touched && effect.after.value) add_sources(use, keys);
    }
  }
  return writes;
}

std::vector<OperationIndex> find_observers(ViolationContext& context, const Diagnosis& diagnosis) {
  Counterfactuals& counterfactuals = context.counterfactuals();
  std::vector<std::size_t> doubted;
  for (const std::size_t position : counterfactuals.nearest()) {
    const OperationIndex index = counterfactuals.subhistory()[position].index;
    if (index == context.culprit.index || std::ranges::count(diagnosis.evidence, index) > 0) continue;
    if (doubted.size() < doubted_replies_max) doubted.push_back(position);
  }
  // Whether the violation remains with only the replies of `needed` and the first `count` of `doubted`. The
  // loop below bisects on `count` to find one needed reply at a time.
  std::vector<OperationIndex> needed;
  const auto stands = [&](std::size_t count) {
    Subhistory subhistory = counterfactuals.subhistory();
    for (const std::size_t position : std::span(doubted).subspan(count)) {
      if (std::ranges::count(needed, subhistory[position].index) == 0) forget_replies(subhistory[position]);
    }
    return !counterfactuals.explains_culprit(counterfactuals.check(subhistory));
  };
  for (std::size_t enough = doubted.size(); enough > 0 && needed.size() < observers_max && !stands(0);) {
    std::size_t too_few = 0;
    while (enough - too_few > 1) {
      const std::size_t middle = (too_few + enough) / 2;
      (stands(middle) ? enough : too_few) = middle;
    }
    needed.push_back(counterfactuals.subhistory()[doubted[--enough]].index);
  }
  return needed;
}

std::vector<OperationIndex> complete_evidence(const ViolationContext& context, const Diagnosis& diagnosis) {
  std::vector<OperationIndex> evidence = diagnosis.evidence;
  evidence.insert(evidence.end(), {context.culprit.index, context.wrong_origin()});
  if (diagnosis.needs_state) add_state(context, evidence);
  make_set(evidence);
  for (const OperationIndex index : std::vector(evidence)) {
    add_transaction(context, diagnosis, index, evidence);
    add_selection(context.parsed, index, evidence);
  }
  make_set(evidence);
  return evidence;
}

}  // namespace redlin::explaining
