// A transaction, a script or a command that did not take effect at one instant.
#include <array>

#include <fmt/format.h>

#include "checker/explain/inquiry.h"

namespace redlin::explaining {
namespace {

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
      if (step.request.index == exec.index) (effect.touched ? written : used).push_back(effect.key);
    }
  }
  Intrusion found;
  std::size_t done = 0;
  for (const Step& step : steps) {
    if (step.request.index == exec.index) {
      done += step.request.calls.size();
    } else if (done > 0 && done < exec.calls.size() &&
               (step.uses(written) || step.touch_of(used) != nullptr) &&
               (found.intruder == nullptr || step.request.index == culprit)) {
      found = {&step, exec.calls[done - 1].origin, exec.calls[done].origin};
    }
  }
  return found;
}

Finding torn_transaction(Inquiry& inquiry, std::size_t position) {
  Stage& stage = inquiry.stage();
  const Words& words = inquiry.words;
  const Request& exec = stage.cast()[position];
  Steps steps;
  // One gap, if one is enough, shows the intruder most clearly.
  for (std::size_t boundary = 1; steps.empty() && boundary <= exec.calls.size(); ++boundary) {
    Cast cast = stage.cast();
    split(cast, position,
          boundary < std::min<std::size_t>(exec.calls.size(), 12) ? std::optional(boundary) : std::nullopt);
    if (const Rehearsal rehearsal = stage.rehearse(cast); stage.excuses(rehearsal))
      steps = stage.trace(cast, rehearsal);
  }
  const auto [intruder, after, before] = find_intrusion(steps, exec, inquiry.culprit.index);
  Finding finding{"torn-exec", {exec.index}, "", {exec.index}, true, true};
  if (intruder == nullptr || exec.lost) {
    finding.kind = exec.lost ? "half-applied-exec" : "torn-exec";
    finding.sentence = fmt::format("{}, which shows only part of the transaction of {}{}.", inquiry.answer(),
                                   words.operation(exec.index), exec.lost ? ", whose reply never came" : "");
    return finding;
  }
  const bool waited = !intruder->request.multi && intruder->request.calls.front().has(CommandSpec::blocking);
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

// A state of one key, and the write that it stems from or gave way to.
struct Version {
  const model::Slot* slot = nullptr;
  const Step* step = nullptr;
  const Effect* effect = nullptr;
  [[nodiscard]] bool is_passing() const { return slot != &effect->before && slot != &effect->after; }
  [[nodiscard]] OperationIndex origin() const { return step->request.calls[effect->call].origin; }
};

// The writes of the culprit's keys, by other clients, that were in flight beside a request.
std::vector<const Step*> racers_of(const Inquiry& inquiry, const Request& request) {
  std::vector<const Step*> racers;
  for (const Step& step : inquiry.steps) {
    if (step.request.overlaps(request) && step.touch_of(inquiry.keys) != nullptr) racers.push_back(&step);
  }
  return racers;
}

// A version for each read, from among those that the racers made, with which the culprit's reply is right.
std::optional<std::vector<Version>> find_mixture(const Inquiry& inquiry, std::span<const Step* const> racers,
                                                 bool with_earlier_states) {
  std::map<KeyName, std::vector<Version>> versions;
  for (const Step* step : racers) {
    for (const Effect& effect : step->effects) {
      std::vector<Version>& known = versions[effect.key];
      const auto add = [&](const model::Slot& slot) {
        if (std::ranges::none_of(known, [&](const Version& each) { return *each.slot == slot; })) {
          known.push_back({&slot, step, &effect});
        }
      };
      if (!effect.touched) continue;
      add(effect.after);
      if (with_earlier_states) add(effect.before);
      std::ranges::for_each(effect.passed, add);
    }
  }
  std::map<std::pair<KeyName, bool>, Version> taken;
  const auto substitute = [&](const KeyName& key, const model::Slot&, bool first_read,
                              model::Choices& choices) -> std::optional<model::Slot> {
    if (!first_read && !inquiry.culprit.runs_script()) return std::nullopt;
    const std::vector<Version>& known = versions[key];
    if (first_read) taken.erase({key, true});
    const std::size_t pick = choices.pick(known.size() + (first_read ? 0 : 1));
    if (pick == known.size()) return std::nullopt;
    return *(taken[{key, !first_read}] = known[pick]).slot;
  };
  if (!inquiry.tracer.attempt(inquiry.culprit, substitute).fits || taken.empty()) return std::nullopt;
  std::vector<Version> mixture;
  for (const auto& [read, version] : taken) mixture.push_back(version);
  return mixture;
}

// If the culprit's reply is right at some instant among the racers: the one that makes it wrong, or else
// right.
const Step* find_instant(const Inquiry& inquiry, std::span<const Step* const> racers) {
  std::map<KeyName, model::Slot> state;
  for (const Step* step : racers) {
    for (const Effect& effect : step->effects) state.try_emplace(effect.key, effect.before);
  }
  const Step* turning = nullptr;
  bool fitted = inquiry.fits(state);
  for (const Step* step : racers) {
    for (const Effect& effect : step->effects) state[effect.key] = effect.after;
    const bool fits = inquiry.fits(state);
    const bool placed = step < inquiry.steps.data() + inquiry.placed;
    if (placed ? fitted && !fits : turning == nullptr && fits && !fitted) turning = step;
    fitted = fits;
  }
  return turning == nullptr && fitted ? racers.back() : turning;
}

bool fits_before_or_after(const Inquiry& inquiry, const Step& step) {
  std::map<KeyName, model::Slot> before;
  std::map<KeyName, model::Slot> after;
  for (const Effect& effect : step.effects) {
    before.try_emplace(effect.key, effect.before);
    after[effect.key] = effect.after;
  }
  return inquiry.fits(before) || inquiry.fits(after);
}

bool writes_several_keys(const Step& step) {
  const auto first = std::ranges::find(step.effects, true, &Effect::touched);
  return std::ranges::any_of(step.effects,
                             [&](const Effect& each) { return each.touched && each.key != first->key; });
}

// Names the fault after whichever of the two takes several steps.
Finding torn_pair(const Inquiry& inquiry, const Step& writer, OperationIndex origin) {
  Finding finding{
      "torn-command", {inquiry.wrong_origin(), origin}, "", {writer.request.index, origin}, true, true};
  const Request& reader = inquiry.culprit;
  const auto waits = [](const Request& request) {
    return !request.multi && request.calls.front().has(CommandSpec::blocking);
  };
  if (writer.request.lost && (writer.request.multi || writer.request.runs_script())) {
    finding.kind = "half-applied-exec";
    finding.commands = {writer.request.index};
  } else if (writer.request.runs_script() || reader.runs_script()) {
    finding.kind = waits(reader) || waits(writer.request) ? "blocked-client-served-early" : "torn-script";
    if (writer.request.runs_script()) finding.commands = {origin};
  }
  return finding;
}

// The culprit's reply would be right on its own, but not beside the others.
Finding contradiction(const Inquiry& inquiry, const Step& writer) {
  const Effect& effect = *writer.touch_of(inquiry.keys);
  const std::string name = inquiry.words.call(writer.request, effect.call);
  const std::string key = inquiry.words.key(effect.key);
  Finding finding = torn_pair(inquiry, writer, writer.request.calls[effect.call].origin);
  const bool writes = inquiry.modelled.touch_of(inquiry.keys) != nullptr ||
                      (inquiry.culprit.may_write() && !inquiry.culprit.runs_script());
  if (writes && !writer.request.lost) {
    finding.sentence = fmt::format(
        "{} while {} was writing {}; either may have run first, but no order of the two gives the "
        "replies that were seen.",
        inquiry.answer(), name, key);
  } else if (writes_several_keys(writer) || !effect.passed.empty()) {
    finding.sentence = fmt::format("{}, which with the other replies shows only part of the writes of {}.",
                                   inquiry.answer(), name);
  } else {
    finding.kind = writer.request.lost ? "acknowledged-write-lost" : "stale-read";
    finding.commands = {inquiry.wrong_origin()};
    if (writer.request.lost) finding.commands.clear();
    finding.sentence =
        fmt::format("{}, as if {} had not written {}, though an earlier reply shows that it had.",
                    inquiry.answer(), name, key);
    if (&writer >= inquiry.steps.data() + inquiry.placed) {
      finding.sentence =
          fmt::format("{}, as if {} had already written {}, though other replies show that it had not.",
                      inquiry.answer(), name, key);
    }
  }
  return finding;
}

Finding mixed_states(const Inquiry& inquiry, const std::vector<Version>& mixture, bool concurrent) {
  const auto passing = std::ranges::find_if(mixture, &Version::is_passing);
  const Version& chief =
      passing != mixture.end() ? *passing : *std::ranges::max_element(mixture, {}, &Version::step);
  Finding finding = torn_pair(inquiry, *chief.step, chief.origin());
  std::vector<std::string> seen;
  for (const Version& version : std::span(mixture).first(std::min<std::size_t>(mixture.size(), 3))) {
    seen.push_back(fmt::format("{} {}{}", inquiry.words.key(version.effect->key),
                               version.slot->value ? "= " : "", inquiry.words.state(*version.slot)));
    finding.evidence.insert(finding.evidence.end(), {version.step->request.index, version.origin()});
  }
  const std::string writer = inquiry.words.call(chief.step->request, chief.effect->call);
  std::string cause = fmt::format("a mix of the states before and after {}", writer);
  if (passing != mixture.end()) cause = fmt::format("a state that exists only in the middle of {}", writer);
  if (!concurrent) {
    cause = fmt::format("a mix of the writes of {} and of those that raced with it", writer);
    if (finding.kind == "torn-command") finding.commands = {chief.origin()};
  }
  finding.sentence =
      fmt::format("{}, as if it had seen {}: {}.", inquiry.answer(), fmt::join(seen, " and "), cause);
  // The write that made the state from which the race started.
  const Step* first = std::ranges::min(mixture, {}, &Version::step).step;
  const auto start = std::find_if(std::reverse_iterator(first), std::reverse_iterator(inquiry.steps.data()),
                                  [&](const Step& step) { return step.touch_of(inquiry.keys) != nullptr; });
  if (start.base() != inquiry.steps.data() && start->request.precedes(inquiry.culprit)) {
    finding.evidence.insert(
        finding.evidence.end(),
        {start->request.index, start->request.calls[start->touch_of(inquiry.keys)->call].origin});
  }
  finding.needs_observers = finding.needs_state = false;
  return finding;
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
  const auto excused_by_split = [&](Cast& cast, std::size_t position) {
    split(cast, position);
    return stage.excuses(stage.rehearse(cast));
  };
  if (const auto found = inquiry.find_suspect(divisible, excused_by_split))
    return torn_transaction(inquiry, *found);

  // It may take several torn transactions at once.
  Cast cast = stage.cast();
  std::vector<OperationIndex> suspects;
  for (const std::size_t position : stage.nearest()) {
    if (divisible(cast[position]) && suspects.size() < 12) suspects.push_back(cast[position].index);
  }
  for (std::size_t position = cast.size(); position-- > 0;) {
    if (std::ranges::count(suspects, cast[position].index) > 0) split(cast, position);
  }
  if (suspects.size() < 2 || !stage.excuses(stage.rehearse(cast))) return std::nullopt;
  suspects.resize(2);
  return Finding{"torn-exec",
                 {suspects.front()},
                 inquiry.answer() + ", as if the commands of overlapping transactions had been interleaved.",
                 suspects,
                 true,
                 true};
}

Theory blame_race(Inquiry& inquiry) {
  std::vector<const Step*> racers = racers_of(inquiry, inquiry.culprit);
  if (!racers.empty()) {
    if (const Step* writer = find_instant(inquiry, racers)) return contradiction(inquiry, *writer);
    if (const auto mixture = find_mixture(inquiry, racers, true))
      return mixed_states(inquiry, *mixture, true);
  }
  // The last writes may have raced with each other instead.
  const Step* last = inquiry.last_write(inquiry.keys);
  if (last == nullptr || inquiry.keys.size() < 2) return std::nullopt;
  racers = racers_of(inquiry, last->request);
  racers.insert(std::ranges::upper_bound(racers, last), last);
  if (racers.size() < 2 || find_instant(inquiry, racers) != nullptr) return std::nullopt;
  const auto mixture = find_mixture(inquiry, racers, false);
  return mixture ? Theory(mixed_states(inquiry, *mixture, false)) : std::nullopt;
}

// A kill bounds the time of the command that it cuts off, which then races with no later one.
Theory blame_interrupted_write(Inquiry& inquiry) {
  constexpr std::size_t suspects_max = 16;
  std::size_t tried = 0;
  for (auto index = static_cast<OperationIndex>(inquiry.outline.history().operations.size()); index-- > 0;) {
    if (!inquiry.outline[index].lost || !inquiry.outline.ends_request(index)) continue;
    const Request request = inquiry.outline.request(index);
    if (!request.precedes(inquiry.culprit) || !inquiry.may_affect(request)) continue;
    const auto placed =
        std::ranges::find(inquiry.past(), index, [](const Step& step) { return step.request.index; });
    const Step step = placed != inquiry.past().end() ? *placed : inquiry.tracer.attempt(request);
    const std::array racers{&step};
    const bool divisible =
        writes_several_keys(step) ||
        std::ranges::any_of(step.effects, [](const Effect& effect) { return !effect.passed.empty(); });
    if (divisible && !fits_before_or_after(inquiry, step) && find_mixture(inquiry, racers, true)) {
      return Finding{"half-applied-exec",
                     {index},
                     fmt::format("{}, which shows only part of the writes of {}, whose reply never came.",
                                 inquiry.answer(), inquiry.words.operation(index)),
                     {index},
                     true};
    }
    if (++tried == suspects_max) break;
  }
  return std::nullopt;
}

Theory blame_half_done_write(Inquiry& inquiry) {
  if (inquiry.observed().is<Error>() || inquiry.expected().is<Error>()) return std::nullopt;
  std::vector<const Step*> racers = racers_of(inquiry, inquiry.culprit);
  const KeyNames keys = inquiry.wrong_keys();
  std::erase_if(racers,
                [&](const Step* step) { return step->request.lost || step->touch_of(keys) == nullptr; });
  const auto nearest = std::ranges::min_element(
      racers, {}, [&](const Step* step) { return std::abs(step - (inquiry.steps.data() + inquiry.placed)); });
  if (nearest == racers.end()) return std::nullopt;
  const Step& writer = **nearest;
  const Effect& effect = *writer.touch_of(keys);
  const auto is_collection = [](const model::Slot& slot) {
    return slot.value && !std::holds_alternative<model::String>(*slot.value);
  };
  if (!is_collection(effect.before) && !is_collection(effect.after)) return std::nullopt;
  Finding finding = torn_pair(inquiry, writer, writer.request.calls[effect.call].origin);
  finding.sentence =
      fmt::format("{}, which fits no state of {} during the race, such as {} before {} or {} after it.",
                  inquiry.answer(), inquiry.words.key(effect.key), inquiry.words.state(effect.before),
                  inquiry.words.call(writer.request, effect.call), inquiry.words.state(effect.after));
  finding.needs_observers = false;
  return finding;
}

Theory blame_own_writes(Inquiry& inquiry) {
  const Request& exec = inquiry.culprit;
  if (!exec.multi || inquiry.wrong_call >= exec.calls.size()) return std::nullopt;
  Request alone = exec;
  alone.calls = {exec.calls[inquiry.wrong_call]};
  for (const Effect& effect : inquiry.modelled.effects) {
    if (!effect.touched || effect.call >= inquiry.wrong_call || !alone.calls.front().names(effect.key))
      continue;
    const auto unwritten = [&](const KeyName& key, const model::Slot&, bool first_read, model::Choices&) {
      return first_read && key == effect.key ? std::optional(effect.before) : std::nullopt;
    };
    if (!inquiry.tracer.attempt(alone, unwritten).fits) continue;
    const OperationIndex write = exec.calls[effect.call].origin;
    return Finding{
        "own-writes-unseen",
        {inquiry.wrong_origin()},
        fmt::format("{} rather than {}, as if {}, queued before it, had not run yet.", inquiry.answer(),
                    inquiry.words.reply(inquiry.expected()), inquiry.words.brief(write)),
        {write},
        true};
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
