// A transaction or a script whose commands did not run as one, or in their order.
#include <fmt/core.h>

#include "checker/explain/coincidence.h"
#include "checker/explain/theories/theories.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t boundaries_max = 12;

// Makes two transactions of one, the second starting at the call `boundary`; or, with none, one of each call.
void split(Cast& cast, std::size_t position, std::optional<std::size_t> boundary = {}) {
  const Request whole = cast[position];
  Cast pieces;
  for (std::size_t call = 0; call < whole.calls.size(); ++call) {
    if (call == 0 || !boundary || call == *boundary) {
      pieces.push_back(whole);
      pieces.back().calls.clear();
      if (call > 0) pieces.back().watches.clear();
    }
    pieces.back().calls.push_back(whole.calls[call]);
  }
  const auto place = cast.erase(cast.begin() + static_cast<std::ptrdiff_t>(position));
  cast.insert(place, pieces.begin(), pieces.end());
}

// A split that only puts off a wrong reply of the transaction itself explains nothing.
bool split_helps(Stage& stage, const Rehearsal& rehearsal, const Request& exec) {
  return rehearsal.reach != reach_of(exec) && stage.excuses(rehearsal);
}

// One gap, if one is enough, shows the intruder most clearly.
Steps trace_torn(Stage& stage, const Request& exec) {
  const std::size_t boundaries = std::min(exec.calls.size(), boundaries_max);
  for (std::size_t boundary = 1; boundary <= boundaries; ++boundary) {
    Cast cast = stage.cast();
    split(cast, static_cast<std::size_t>(&exec - stage.cast().data()),
          boundary < boundaries ? std::optional(boundary) : std::nullopt);
    if (const Rehearsal rehearsal = stage.rehearse(cast); split_helps(stage, rehearsal, exec))
      return stage.trace(cast, rehearsal);
  }
  return {};
}

// What ran between two pieces of a transaction and shares a key with it, of which one of them writes.
struct Intrusion {
  const Step* intruder = nullptr;
  OperationIndex after = 0;  // The queued commands on either side.
  OperationIndex before = 0;
};

Intrusion find_intrusion(const Steps& steps, const Request& exec, OperationIndex culprit) {
  KeyNames used;
  KeyNames written;
  for (const Step& step : steps) {
    for (const Effect& effect : step.effects) {
      if (step.request.index == exec.index && effect.key.database >= 0)
        (effect.touched ? written : used).push_back(effect.key);
    }
  }
  Intrusion found;
  std::size_t done = 0;
  for (const Step& step : steps) {
    if (step.request.index == exec.index) {
      done += step.request.calls.size();
    } else if (done > 0 && done < exec.calls.size() && (step.uses(written) || step.write_to(used)) &&
               (found.intruder == nullptr || step.request.index == culprit)) {
      found = {&step, exec.calls[done - 1].origin, exec.calls[done].origin};
    }
  }
  return found;
}

Theory torn_transaction(Inquiry& inquiry, const Request& exec) {
  const Words& words = inquiry.words;
  const Steps steps = trace_torn(inquiry.stage(), exec);
  const auto [intruder, after, before] = find_intrusion(steps, exec, inquiry.culprit.index);
  Finding finding{exec.lost ? "half-applied-exec" : "torn-exec", {exec.index}, "", {exec.index}, true, true};
  if (exec.lost) {
    finding.sentence = fmt::format("{}, which shows only part of the writes of {}, whose reply never came.",
                                   inquiry.answer(), words.operation(exec.index));
    return finding;
  }
  // With nothing in the gap, the pieces only served to abort two watchers.
  if (intruder == nullptr) return std::nullopt;
  const bool waited = intruder->request.may_wait();
  if (waited) finding.kind = "blocked-client-served-early";
  finding.sentence = fmt::format(
      "{}, as if {} {} in the middle of {}, between {} and {}.", inquiry.answer(),
      intruder->request.index == inquiry.culprit.index ? "it" : words.operation(intruder->request.index),
      waited ? "had been served" : "had run",
      exec.index == inquiry.culprit.index ? "the transaction" : words.operation(exec.index),
      words.brief(after), words.brief(before));
  finding.evidence.insert(finding.evidence.end(), {intruder->request.index, after, before});
  return finding;
}

// What a waiting pop leaves, if it is served from some state that the culprit gives a key.
Versions served_from_culprit(const Inquiry& inquiry, const Request& pop) {
  for (const Effect& effect : inquiry.modelled.effects) {
    std::vector<model::Slot> states = effect.passed;
    states.push_back(effect.after);
    for (const model::Slot& state : states) {
      const Step served = inquiry.tracer.attempt_on(pop, {{effect.key, state}});
      if (!effect.touched || !served.fits || !served.write_to({&effect.key, 1})) continue;
      Versions left;
      for (const Effect& each : served.effects) {
        if (each.touched) left[each.key] = each.after;
      }
      return left;
    }
  }
  return {};
}

}  // namespace

Theory blame_split_transaction(Inquiry& inquiry) {
  Stage& stage = inquiry.stage();
  const auto divisible = [&](const Request& request) {
    return request.multi && request.ran() && request.calls.size() > 1 &&
           (request.lost || std::ranges::any_of(stage.cast(), [&](const Request& other) {
              return other.client != request.client && other.overlaps(request);
            }));
  };
  const Request* torn = inquiry.find_suspect(divisible, [&](Cast& cast, std::size_t position) {
    split(cast, position);
    return split_helps(stage, stage.rehearse(cast), stage.cast()[position]);
  });
  return torn != nullptr ? torn_transaction(inquiry, *torn) : std::nullopt;
}

// A script cannot be split as a transaction can, so it is shown the keys as the pop would leave them.
Theory blame_early_service(Inquiry& inquiry) {
  if (!inquiry.culprit.runs_script() || inquiry.wrong() == nullptr) return std::nullopt;
  for (const Step& step : inquiry.steps) {
    const Request& pop = step.request;
    if (!pop.may_wait() || pop.lost || !pop.overlaps(inquiry.culprit)) continue;
    const Versions left = served_from_culprit(inquiry, pop);
    const auto meddled = [&](const KeyName& key, const model::Slot&, bool, model::Choices& choices) {
      const auto version = left.find(key);
      return version != left.end() && choices.pick(2) == 1 ? std::optional(version->second) : std::nullopt;
    };
    if (left.empty() || !inquiry.tracer.attempt(inquiry.culprit, meddled).fits) continue;
    return Finding{
        "blocked-client-served-early",
        {inquiry.wrong_origin()},
        inquiry.as_if(inquiry.words.operation(pop.index) + " had been served in the middle of the script"),
        {pop.index},
        true};
  }
  return std::nullopt;
}

Theory blame_own_writes(Inquiry& inquiry) {
  const Request& exec = inquiry.culprit;
  if (!exec.multi || inquiry.wrong() == nullptr || !inquiry.is_telling()) return std::nullopt;
  const KeyNames keys = inquiry.wrong_keys();
  // The state before each earlier command in turn, from the last.
  Versions versions;
  for (auto effect = inquiry.modelled.effects.rbegin(); effect != inquiry.modelled.effects.rend(); ++effect) {
    if (effect->call > inquiry.wrong_call) continue;
    versions[effect->key] = effect->before;
    const Call& write = exec.calls[effect->call];
    const bool counts = effect->call < inquiry.wrong_call && effect->touched && is_plain(write) &&
                        std::ranges::count(keys, effect->key) > 0;
    if (!counts || !inquiry.tracer.attempt_on(exec.only(inquiry.wrong_call), versions).fits) continue;
    return Finding{"own-writes-unseen",
                   {inquiry.wrong_origin()},
                   inquiry.as_if(inquiry.words.brief(write.origin) + ", queued before it, had not run yet"),
                   {write.origin},
                   true};
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
