// A command or a script that did not take effect at one instant.
#include <array>

#include <fmt/format.h>

#include "checker/explain/theories/theories.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t versions_named_max = 3;
constexpr std::size_t lost_suspects_max = 16;

using Racers = std::span<const Step* const>;

// A state of one key, and the write that it stems from or gave way to.
struct Version {
  const model::Slot* slot = nullptr;
  Use write;
  [[nodiscard]] bool is_passing() const {
    return slot != &write.effect->before && slot != &write.effect->after;
  }
  [[nodiscard]] const Step* step() const { return write.step; }
};

// The keys before the racers, and after each of them.
std::vector<Versions> instants_among(Racers racers) {
  std::vector<Versions> instants(1);
  for (const Step* step : racers) {
    for (const Effect& effect : step->effects) instants.front().try_emplace(effect.key, effect.before);
  }
  for (const Step* step : racers) {
    Versions next = instants.back();
    for (const Effect& effect : step->effects) next[effect.key] = effect.after;
    instants.push_back(std::move(next));
  }
  return instants;
}

// A version for each read, from among those that the racers made, with which the culprit's reply is right.
// Empty if there is none, or if the reply is right at one instant.
std::vector<Version> find_mixture(const Inquiry& inquiry, Racers racers, bool with_earlier_states) {
  if (std::ranges::any_of(instants_among(racers), [&](const Versions& each) { return inquiry.fits(each); }))
    return {};
  std::map<KeyName, std::vector<Version>> versions;
  for (const Step* step : racers) {
    for (const Effect& effect : step->effects) {
      std::vector<Version>& known = versions[effect.key];
      const auto add = [&](const model::Slot& slot) {
        if (std::ranges::none_of(known, [&](const Version& each) { return *each.slot == slot; }))
          known.push_back({&slot, {step, &effect}});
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
  std::vector<Version> mixture;
  if (!inquiry.tracer.attempt(inquiry.culprit, substitute).fits) return mixture;
  for (const auto& [read, version] : taken) mixture.push_back(version);
  return mixture;
}

// Names the fault after whichever of the two takes several steps.
Finding torn_pair(const Inquiry& inquiry, const Use& write, std::string sentence) {
  Finding finding{"torn-command", {inquiry.wrong_origin(), write.origin()}, std::move(sentence), {}, true};
  finding.show(write);
  const Request& writer = write.request();
  const bool script_writes = write.call().has(CommandSpec::runs_script);
  if (writer.lost && (writer.multi || script_writes)) {
    finding.kind = "half-applied-exec";
    finding.commands = {writer.index};
  } else if (script_writes ||
             (inquiry.wrong() != nullptr && inquiry.wrong()->has(CommandSpec::runs_script))) {
    finding.kind =
        inquiry.culprit.may_wait() || writer.may_wait() ? "blocked-client-served-early" : "torn-script";
    if (script_writes) finding.commands = {write.origin()};
  }
  return finding;
}

Finding mixed_states(const Inquiry& inquiry, std::span<const Version> mixture, bool concurrent) {
  const auto passing = std::ranges::find_if(mixture, &Version::is_passing);
  const Use chief =
      (passing != mixture.end() ? passing : std::ranges::max_element(mixture, {}, &Version::step))->write;
  Finding finding = torn_pair(inquiry, chief, "");
  std::vector<std::string> seen;
  for (const Version& version : mixture.first(std::min(mixture.size(), versions_named_max))) {
    seen.push_back(inquiry.words.holding(version.write.key(), *version.slot));
    finding.show(version.write);
  }
  seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
  std::string cause = "a mix of the states before and after " + inquiry.name(chief);
  if (passing != mixture.end()) cause = "a state that exists only in the middle of " + inquiry.name(chief);
  if (!concurrent) {
    cause = fmt::format("a mix of the writes of {} and of those that raced with it", inquiry.name(chief));
    if (finding.kind == "torn-command") finding.commands = {chief.origin()};
  }
  finding.sentence =
      fmt::format("{}, as if it had seen {}: {}.", inquiry.answer(), fmt::join(seen, " and "), cause);
  // The write that made the state from which the race started.
  const std::span earlier(inquiry.steps.data(), std::ranges::min(mixture, {}, &Version::step).step());
  const auto start = std::find_if(earlier.rbegin(), earlier.rend(),
                                  [&](const Step& step) { return step.write_to(inquiry.keys).has_value(); });
  if (start != earlier.rend() && start->request.precedes(inquiry.culprit))
    finding.show(*start->write_to(inquiry.keys));
  finding.needs_state = false;
  return finding;
}

// Whether a reply could be pieced together from others: its elements are among theirs.
bool is_part_of(const Reply& reply, std::span<const Reply> whole) {
  if (!reply.is<Array>() || std::ranges::none_of(whole, &Reply::is<Array>)) return false;
  return std::ranges::all_of(*reply.as<Array>(), [&](const Reply& item) {
    return std::ranges::any_of(whole, [&](const Reply& each) {
      return each.is<Array>() && std::ranges::any_of(*each.as<Array>(), [&](const Reply& other) {
               return equivalent(item, other);
             });
    });
  });
}

bool is_on_collection(const Use& write) {
  const auto is_collection = [](const model::Slot& slot) {
    return slot.value && !std::holds_alternative<model::String>(*slot.value);
  };
  return is_collection(write.effect->before) || is_collection(write.effect->after);
}

// The write before which the culprit's reply is right, if real time alone would let the culprit go first.
std::optional<Use> missed_racer(const Inquiry& inquiry) {
  const auto missed = inquiry.missed_write();
  if (!missed) return std::nullopt;
  const bool races = std::all_of(missed->step, inquiry.past().data() + inquiry.placed, [&](const Step& step) {
    return !step.write_to(inquiry.keys) || step.request.overlaps(inquiry.culprit);
  });
  return races ? missed : std::nullopt;
}

// A read of several keys that saw half of a write may yet fit some order, and put the blame on a later reply.
Theory torn_observer(Inquiry& inquiry, const Use& write) {
  const auto may_have_seen_half = [&](const Request& request) {
    return request.index != inquiry.culprit.index && inquiry.outline[request.index].reply && !request.multi &&
           !request.may_write() && request.keys().size() > 1 && request.overlaps(write.request()) &&
           write.step->write_to(request.keys());
  };
  const Request* observer = inquiry.find_suspect(may_have_seen_half, [&](Cast& cast, std::size_t position) {
    forget_replies(cast[position]);
    return inquiry.stage().is_borne_out(inquiry.stage().rehearse(cast));
  });
  if (observer == nullptr) return std::nullopt;
  const bool script = observer->runs_script();
  Finding finding{
      script ? "torn-script" : "torn-command",
      {observer->index, write.origin()},
      fmt::format("{}, and {} answered {}. No order of the writes beside them, such as {}, fits all "
                  "the replies: it is as if the {} had read its keys at different instants.",
                  inquiry.answer(), inquiry.words.operation(observer->index),
                  inquiry.words.reply(*inquiry.outline[observer->index].reply), inquiry.name(write),
                  script ? "script" : identity_name(observer->calls.front().command)),
      {observer->index}};
  finding.needs_observers = true;
  finding.show(write);
  return finding;
}

}  // namespace

Theory blame_mixed_states(Inquiry& inquiry) {
  if (inquiry.wrong() == nullptr) return std::nullopt;
  std::vector<const Step*> racers = inquiry.racers_of(inquiry.culprit);
  if (const auto mixture = find_mixture(inquiry, racers, true); !mixture.empty())
    return mixed_states(inquiry, mixture, true);
  // The last writes may have raced with each other instead.
  const auto last = inquiry.last_write(inquiry.keys);
  if (!last || inquiry.keys.size() < 2 || !inquiry.is_telling()) return std::nullopt;
  racers = inquiry.racers_of(last->request());
  if (racers.empty()) return std::nullopt;
  racers.insert(std::ranges::upper_bound(racers, last->step), last->step);
  const auto mixture = find_mixture(inquiry, racers, false);
  return mixture.empty() ? std::nullopt : Theory(mixed_states(inquiry, mixture, false));
}

// A kill bounds the time of the command that it cuts off, which then races with no later one.
Theory blame_interrupted_write(Inquiry& inquiry) {
  std::size_t tried = 0;
  for (OperationIndex index = inquiry.outline.size(); index-- > 0 && tried < lost_suspects_max;) {
    if (!inquiry.outline[index].lost || !inquiry.outline.ends_request(index)) continue;
    const Request request = inquiry.outline.request(index);
    if (!request.precedes(inquiry.culprit) || !inquiry.may_affect(request)) continue;
    ++tried;
    const auto placed =
        std::ranges::find(inquiry.past(), index, [](const Step& step) { return step.request.index; });
    const Step step = placed != inquiry.past().end() ? *placed : inquiry.tracer.attempt(request);
    if (!step.has_several_writes() || find_mixture(inquiry, std::array{&step}, true).empty()) continue;
    return Finding{"half-applied-exec",
                   {index},
                   fmt::format("{}, which shows only part of the writes of {}, whose reply never came.",
                               inquiry.answer(), inquiry.words.operation(index)),
                   {index},
                   true};
  }
  return std::nullopt;
}

// A read of a collection may take two looks, or catch a write between its elements.
Theory blame_half_done_write(Inquiry& inquiry) {
  if (inquiry.wrong() == nullptr || inquiry.wrong()->has(CommandSpec::writes) ||
      inquiry.observed().is<Error>())
    return std::nullopt;
  const KeyNames keys = inquiry.wrong_keys();
  std::vector<const Step*> racers = inquiry.racers_of(inquiry.culprit);
  std::erase_if(racers, [&](const Step* step) { return step->request.lost || !step->write_to(keys); });
  if (racers.empty()) return std::nullopt;
  const Use write = *std::ranges::min(racers, {}, [&](const Step* step) {
                       return std::abs(step - (inquiry.steps.data() + inquiry.placed));
                     })->write_to(keys);
  if (!is_on_collection(write)) return std::nullopt;
  Request unheard = inquiry.culprit;
  forget_replies(unheard);
  std::vector<Reply> replies;
  for (const Versions& instant : instants_among(racers))
    replies.push_back(inquiry.tracer.attempt_on(unheard, instant).replies[inquiry.wrong_call]);
  if (!inquiry.fits({{write.key(), {}}}) && !is_part_of(inquiry.observed(), replies)) return std::nullopt;
  const bool fits_an_instant =
      std::ranges::any_of(replies, [&](const Reply& reply) { return equivalent(reply, inquiry.observed()); });
  Finding finding = torn_pair(
      inquiry, write,
      fmt::format("{} while {} was changing {} from {} to {}. No order of the concurrent commands gives that "
                  "reply{}.",
                  inquiry.answer(), inquiry.name(write), inquiry.words.key(write.key()),
                  inquiry.words.state(write.effect->before), inquiry.words.state(write.effect->after),
                  fits_an_instant ? " together with the others" : ""));
  finding.needs_observers = fits_an_instant;
  return finding;
}

// Two writes each answered as if it had come first.
Theory blame_double_first(Inquiry& inquiry) {
  const auto missed = missed_racer(inquiry);
  if (!missed || missed->request().lost) return std::nullopt;
  const Step first =
      inquiry.tracer.attempt_on(inquiry.culprit, instants_among(std::array{missed->step}).front());
  const Step second = inquiry.tracer.attempt_on(missed->request(), instants_among(std::array{&first}).back());
  if (!first.fits || !first.write_to(inquiry.keys) || second.fits) return std::nullopt;
  return torn_pair(
      inquiry, *missed,
      fmt::format("{}, and {} answered {}, as if each had run first, on {}.", inquiry.answer(),
                  inquiry.name(*missed), inquiry.words.reply(missed->step->replies[missed->effect->call]),
                  inquiry.words.holding(missed->key(), missed->effect->before)));
}

// A write of several keys came before a racer on one of them, and after it on the culprit's.
Theory blame_late_half(Inquiry& inquiry) {
  const auto last = inquiry.is_telling() ? inquiry.last_write(inquiry.wrong_keys()) : std::nullopt;
  if (!last) return std::nullopt;
  for (const Step* racer : inquiry.racers_of(last->request())) {
    const auto late = racer->write_to({&last->key(), 1});
    if (racer > last->step || !late || racer->request.lost || !racer->has_several_writes() ||
        !inquiry.fits({{late->key(), late->effect->after}}))
      continue;
    Finding finding = torn_pair(
        inquiry, *late,
        fmt::format(
            "{}, as if {} had written {} after {}, though other replies show that it ran before that.",
            inquiry.answer(), inquiry.name(*late), inquiry.words.key(late->key()), inquiry.name(*last)));
    if (finding.kind == "torn-command") finding.commands = {late->origin()};
    finding.show(*last);
    finding.needs_state = false;
    finding.needs_observers = true;
    return finding;
  }
  return std::nullopt;
}

// The culprit's reply would be right on its own, but not beside the others.
Theory blame_unseen_racer(Inquiry& inquiry) {
  const auto missed = missed_racer(inquiry);
  if (!missed || !inquiry.is_telling()) return std::nullopt;
  Finding finding =
      torn_pair(inquiry, *missed,
                fmt::format("{}, as if {} had not yet written {}, though other replies show that it had.",
                            inquiry.answer(), inquiry.name(*missed), inquiry.words.key(missed->key())));
  finding.needs_observers = true;
  const bool seen_on_that_key =
      std::any_of(missed->step + 1, inquiry.past().data() + inquiry.placed, [&](const Step& step) {
        return step.uses({&missed->key(), 1}) && step.request.precedes(inquiry.culprit);
      });
  if (missed->step->has_several_writes() && (!seen_on_that_key || inquiry.wrong_keys().size() > 1))
    return finding;
  if (Theory torn = torn_observer(inquiry, *missed)) return torn;
  if (missed->request().lost) {
    finding.kind = "acknowledged-write-lost";
    finding.commands.clear();
  } else if (seen_on_that_key) {
    finding.kind = "stale-read";
    finding.commands = {inquiry.wrong_origin()};
  }
  return finding;
}

}  // namespace redlin::explaining
