#include "checker/explain/evidence.h"

#include <ranges>

#include "checker/explain/coincidence.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t doubted_replies_max = 32;
constexpr std::size_t observers_max = 4;
constexpr std::size_t state_writes_max = 3;
constexpr std::size_t whole_queue_max = 4;  // Of a longer one, only the commands that matter are shown.

void add_state(const Inquiry& inquiry, std::vector<OperationIndex>& evidence) {
  for (const Use& write : writes_behind(inquiry))
    evidence.insert(evidence.end(), {write.request().index, write.origin()});
}

// A write such as RENAME may only hand on what an earlier one did wrong.
void add_sources(const Use& write, KeyNames& keys) {
  if (is_plain(write.call())) return;
  for (const Effect& effect : write.step->effects) {
    if (effect.call == write.effect->call && effect.key != write.key() && effect.before.value)
      keys.push_back(effect.key);
  }
}

void add_transaction(const Inquiry& inquiry, const Finding& finding, OperationIndex index,
                     std::vector<OperationIndex>& evidence) {
  const Request request = inquiry.outline.request(index);
  if (!request.multi) return;
  evidence.push_back(*request.multi);
  const bool about_watches = finding.kind.starts_with("watch") ||
                             finding.kind.find("abort") != std::string_view::npos ||
                             finding.kind == "shared-connection" || request.fate == Request::Fate::aborted;
  const bool could_abort =
      index == inquiry.culprit.index && std::ranges::any_of(inquiry.failed.allowed, &Reply::is<Null>);
  if (about_watches || could_abort)
    evidence.insert(evidence.end(), request.watches.begin(), request.watches.end());
  for (const Call& call : request.calls) {
    const bool shared =
        std::ranges::any_of(inquiry.keys, [&](const KeyName& key) { return call.names(key); });
    const bool shown = index == inquiry.culprit.index ? request.calls.size() <= whole_queue_max
                                                      : shared && request.calls.size() <= whole_queue_max;
    if (shown) evidence.push_back(call.origin);
  }
}

void add_selection(const Outline& outline, OperationIndex index, std::vector<OperationIndex>& evidence) {
  if (outline.database(index) == 0) return;
  auto at = outline.previous(index);
  while (at && outline.database(*at) == outline.database(index)) at = outline.previous(*at);
  if (at) evidence.push_back(*at);
}

}  // namespace

std::vector<Use> writes_behind(const Inquiry& inquiry) {
  KeyNames keys = inquiry.wrong_keys();
  std::vector<Use> writes;
  for (const Step& step : std::views::reverse(inquiry.past())) {
    for (const Effect& effect : std::views::reverse(step.effects)) {
      const Use use{&step, &effect};
      if (writes.size() == state_writes_max) return writes;
      if (std::ranges::count(keys, effect.key) == 0) continue;
      if (!writes.empty() && writes.back().origin() == use.origin()) continue;
      // One that changes nothing in the model may have done so in the server, which the next reply would
      // show.
      const bool latest_try = writes.empty() && use.call().may_write() && use.call().names(effect.key, true);
      if (!effect.touched && !latest_try) continue;
      writes.push_back(use);
      const bool replaces =
          !effect.before.value || !effect.after.value || use.call().is("SET") || use.call().is("MSET");
      if (effect.touched && replaces && step.request.precedes(inquiry.culprit)) std::erase(keys, effect.key);
      if (effect.touched && effect.after.value) add_sources(use, keys);
    }
  }
  return writes;
}

std::vector<OperationIndex> find_observers(Inquiry& inquiry, const Finding& finding) {
  Stage& stage = inquiry.stage();
  std::vector<std::size_t> doubted;
  for (const std::size_t position : stage.nearest()) {
    const OperationIndex index = stage.cast()[position].index;
    if (index == inquiry.culprit.index || std::ranges::count(finding.evidence, index) > 0) continue;
    if (doubted.size() < doubted_replies_max) doubted.push_back(position);
  }
  // Whether the violation stands on the replies of `needed` and of the first `count` of the doubted.
  std::vector<OperationIndex> needed;
  const auto stands = [&](std::size_t count) {
    Cast cast = stage.cast();
    for (const std::size_t position : std::span(doubted).subspan(count)) {
      if (std::ranges::count(needed, cast[position].index) == 0) forget_replies(cast[position]);
    }
    return !stage.excuses(stage.rehearse(cast));
  };
  for (std::size_t enough = doubted.size(); enough > 0 && needed.size() < observers_max && !stands(0);) {
    std::size_t too_few = 0;
    while (enough - too_few > 1) {
      const std::size_t middle = (too_few + enough) / 2;
      (stands(middle) ? enough : too_few) = middle;
    }
    needed.push_back(stage.cast()[doubted[--enough]].index);
  }
  return needed;
}

std::vector<OperationIndex> complete_evidence(const Inquiry& inquiry, const Finding& finding) {
  std::vector<OperationIndex> evidence = finding.evidence;
  evidence.insert(evidence.end(), {inquiry.culprit.index, inquiry.wrong_origin()});
  if (finding.needs_state) add_state(inquiry, evidence);
  make_set(evidence);
  for (const OperationIndex index : std::vector(evidence)) {
    add_transaction(inquiry, finding, index, evidence);
    add_selection(inquiry.outline, index, evidence);
  }
  make_set(evidence);
  return evidence;
}

}  // namespace redlin::explaining
