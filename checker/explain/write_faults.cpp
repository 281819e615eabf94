// A write that was missed, lost, repeated, or made when it should not have been; and a deadline not kept.
#include <fmt/format.h>

#include "checker/explain/inquiry.h"

namespace redlin::explaining {
namespace {

// A reply such as 0 or nil fits some old state by chance, so it is traced only a little way back.
constexpr std::size_t coincidence_writes_max = 6;

double milliseconds_of(std::int64_t time_ns) { return static_cast<double>(time_ns) / 1e6; }

model::Slot immortal(model::Slot slot) {
  constexpr std::int64_t year_ms = std::int64_t{365} * 24 * 3600 * 1000;
  slot.deadline =
      model::Deadline{{slot.deadline->window.earliest_ms, slot.deadline->window.latest_ms + year_ms}};
  return slot;
}

const Effect& last_touch(const Step& step, const KeyName& key) {
  return *std::find_if(step.effects.rbegin(), step.effects.rend(),
                       [&](const Effect& effect) { return effect.touched && effect.key == key; });
}

// The write before which the culprit's reply was last right.
const Step* find_missed_write(const Inquiry& inquiry) {
  if (inquiry.modelled.fits) return nullptr;
  const bool distinctive = inquiry.observed().is<Bulk>();
  std::map<KeyName, model::Slot> versions;
  std::size_t writes = 0;
  for (auto step = inquiry.past().rbegin(); step != inquiry.past().rend(); ++step) {
    if (step->touch_of(inquiry.keys) == nullptr) continue;
    for (auto effect = step->effects.rbegin(); effect != step->effects.rend(); ++effect) {
      versions[effect->key] = effect->before;
    }
    // Before the first write that was traced, a key only seems to be absent.
    const bool known = inquiry.traced_in_full || writes < coincidence_writes_max || distinctive;
    if (known && inquiry.fits(versions)) return &*step;
    if (++writes > coincidence_writes_max && !distinctive && inquiry.outline.history().events.empty()) break;
  }
  return nullptr;
}

// What the culprit saw, and a write that real time puts between the two. Each is null if there is none.
struct Staleness {
  const Step* source = nullptr;
  const Step* overwrite = nullptr;
};

Staleness staleness_of(const Inquiry& inquiry, const Step& missed) {
  Staleness found;
  const std::array key{missed.touch_of(inquiry.keys)->key};
  for (const Step& step : inquiry.past()) {
    if (step.touch_of(key) == nullptr) continue;
    if (&step < &missed) {
      found.source = &step;
    } else if (step.request.precedes(inquiry.culprit) &&
               (!found.source || found.source->request.precedes(step.request))) {
      // The latest plain command makes the shortest proof.
      if (!step.request.multi || !found.overwrite || found.overwrite->request.multi) found.overwrite = &step;
    }
  }
  return found;
}

Finding stale_read(const Inquiry& inquiry, const Step& missed) {
  const Words& words = inquiry.words;
  const auto [source, overwrite] = staleness_of(inquiry, missed);
  const KeyName& key = missed.touch_of(inquiry.keys)->key;
  Finding finding{"stale-read", {inquiry.wrong_origin()}, "", {}, false, overwrite == nullptr};
  const auto cite = [&](const Step& step) {
    const std::size_t call = last_touch(step, key).call;
    finding.evidence.insert(finding.evidence.end(), {step.request.index, step.request.calls[call].origin});
    return words.call(step.request, call);
  };
  const std::string origin = source != nullptr
                                 ? fmt::format("which fits {} as {} left it", words.key(key), cite(*source))
                                 : fmt::format("as if {} had never been written", words.key(key));
  const Step& later = overwrite != nullptr ? *overwrite : missed;
  const bool same_client = later.request.client == inquiry.culprit.client;
  const char* proof =
      same_client ? "earlier on the same connection" : "and returned before this command was sent";
  finding.sentence =
      fmt::format("{}, {}; but {} {} {}.", inquiry.answer(), origin, cite(later),
                  source != nullptr ? "then wrote that key," : "wrote it,",
                  overwrite != nullptr ? proof : "and other replies show that it did so before this command");
  return finding;
}

// When the server last restarted, or a connection died, after a write and before the culprit.
std::string breakdown_since(const Inquiry& inquiry, const Request& write,
                            std::vector<OperationIndex>& evidence) {
  for (const Event& event : inquiry.outline.history().events) {
    if (event.kind == Event::Kind::restart && event.time_ns >= write.call_ns &&
        event.time_ns <= inquiry.culprit.return_ns) {
      return " The server was restarted in between.";
    }
  }
  for (const Step& step : inquiry.steps) {
    if (!step.request.lost || step.request.client != write.client || !write.precedes(step.request)) continue;
    evidence.push_back(step.request.index);
    return " The writer's connection broke in between.";
  }
  return "";
}

// A write that is gone for good, with what its circumstances say of the cause.
Finding vanished_write(const Inquiry& inquiry, const Request& write, std::size_t call) {
  const Call& vanished = write.calls[call];
  const std::string name = inquiry.words.call(write, call);
  Finding finding{"acknowledged-write-lost", {}, "", {write.index, vanished.origin}, true, write.lost};
  const std::string opening = fmt::format("{}, as if {} had written nothing", inquiry.answer(), name);
  const auto failed = [](const Call& each) { return each.reply != nullptr && each.reply->is<Error>(); };
  const auto failure = std::ranges::find_if(write.calls, failed);
  const auto racer = std::ranges::find_if(inquiry.steps, [&](const Step& step) {
    return step.request.overlaps(write) && !step.request.lost && step.touch_of(write.keys()) != nullptr &&
           step.request.index != write.index;
  });
  const std::string breakdown = breakdown_since(inquiry, write, finding.evidence);
  if (!breakdown.empty() || write.lost) {
    finding.sentence =
        fmt::format("{}, though {}.{}", opening,
                    write.lost ? "an earlier reply showed its write" : "it was acknowledged", breakdown);
  } else if (failure != write.calls.end()) {
    finding.kind = "runtime-error-mishandled";
    finding.commands = {failed(vanished) ? vanished.origin : write.index};
    finding.sentence = fmt::format(
        "{}; but {} undoes no write.", opening,
        failed(vanished) ? "a script's error" : "the error of " + inquiry.words.brief(failure->origin));
    finding.evidence.push_back(failure->origin);
  } else if (racer != inquiry.steps.end()) {
    const OperationIndex other = racer->request.calls[racer->touch_of(write.keys())->call].origin;
    finding.kind = racer->request.runs_script() ? "torn-script" : "torn-command";
    finding.commands = {other};
    finding.sentence = fmt::format("{}: its update was lost in the race with {}.", opening,
                                   inquiry.words.operation(racer->request.index));
    finding.evidence.insert(finding.evidence.end(), {racer->request.index, other});
  } else if (call > 0 && !write.calls[call - 1].keys().empty() && vanished.has(CommandSpec::whole_database)) {
    finding.kind = "own-writes-unseen";
    finding.commands = {vanished.origin};
    finding.sentence =
        fmt::format("{}, as if {} had not seen the writes queued before it.", inquiry.answer(), name);
    finding.evidence.push_back(write.calls[call - 1].origin);
  } else {
    finding.commands = {vanished.origin};
    finding.sentence = opening + ", though it was acknowledged.";
  }
  return finding;
}

// A write without which the replies make sense: a whole request, or else one command of a transaction.
Theory find_vanished_write(Inquiry& inquiry, bool needs_confirmation) {
  Stage& stage = inquiry.stage();
  std::size_t call = 0;
  const auto holds = [&](const Cast& cast) {
    const Rehearsal rehearsal = stage.rehearse(cast);
    return needs_confirmation ? stage.is_confirmed(rehearsal) : stage.is_borne_out(rehearsal);
  };
  const auto affects = [&](const Request& request, std::size_t at) {
    Request alone = request;
    alone.calls = {request.calls[at]};
    return inquiry.may_affect(alone);
  };
  const auto found = inquiry.find_suspect(
      [&](const Request& request) {
        return request.ran() && request.index != inquiry.culprit.index && inquiry.may_affect(request);
      },
      [&](Cast& cast, std::size_t position) {
        const Request whole = cast[position];
        for (call = 0; !affects(whole, call);) ++call;
        cast[position].fate = Request::Fate::discarded;
        if (holds(cast)) return true;
        for (call = 0; whole.calls.size() > 1 && call < std::min<std::size_t>(whole.calls.size(), 8);
             ++call) {
          cast[position] = whole;
          cast[position].calls.erase(cast[position].calls.begin() + static_cast<std::ptrdiff_t>(call));
          if (affects(whole, call) && holds(cast)) return true;
        }
        return false;
      });
  return found ? Theory(vanished_write(inquiry, stage.cast()[*found], call)) : std::nullopt;
}

// A second run that changes nothing excuses any reply that says "nothing to do". That is no sign of a repeat,
// unless another client was there to provoke one.
bool is_repeat_telling(const Inquiry& inquiry) {
  Request unheard = inquiry.culprit;
  forget_replies(unheard);
  Tracer tracer = inquiry.tracer;
  tracer.run(unheard);
  return tracer.run(unheard).touch_of(inquiry.keys) != nullptr ||
         std::ranges::any_of(inquiry.steps,
                             [&](const Step& step) { return step.request.overlaps(inquiry.culprit); });
}

Theory expiry_inside(const Inquiry& inquiry) {
  const Request& request = inquiry.culprit;
  const auto falls_within = [&](const model::Slot& slot) {
    return slot.deadline && slot.deadline->window.earliest_ms <= request.return_ns / 1'000'000 + 1 &&
           slot.deadline->window.latest_ms + 1 >= request.call_ns / 1'000'000;
  };
  const auto mortal = std::ranges::find_if(inquiry.modelled.effects, [&](const Effect& effect) {
    return falls_within(effect.before) || falls_within(effect.after) ||
           std::ranges::any_of(effect.passed, falls_within);
  });
  if (!(request.multi || request.runs_script()) || mortal == inquiry.modelled.effects.end())
    return std::nullopt;
  const auto dying = [&](const KeyName&, const model::Slot& present, bool first_read,
                         model::Choices& choices) {
    return !first_read && falls_within(present) && choices.pick(2) == 1 ? std::optional(model::Slot{})
                                                                        : std::nullopt;
  };
  if (!inquiry.tracer.attempt(request, dying).fits) return std::nullopt;
  return Finding{"expiry-inside-transaction",
                 {request.index},
                 fmt::format("{} answered {}, which shows {} expiring in the middle of the {}.",
                             inquiry.words.operation(request.index),
                             inquiry.words.reply(*inquiry.outline[request.index].reply),
                             inquiry.words.key(mortal->key), request.multi ? "transaction" : "script"),
                 {},
                 true};
}

}  // namespace

Theory blame_expiry(Inquiry& inquiry) {
  if (!inquiry.outline[inquiry.culprit.index].reply) return std::nullopt;
  const bool may_commit = std::ranges::any_of(inquiry.failed.allowed, &Reply::is<Array>);
  if (inquiry.culprit.multi && !may_commit) return std::nullopt;
  if (auto finding = expiry_inside(inquiry)) return finding;
  std::map<KeyName, model::Slot> revived;
  Theory served;
  for (const KeyName& key : inquiry.keys) {
    const Step* write = inquiry.last_write({&key, 1});
    if (write == nullptr || inquiry.modelled.fits) continue;
    const Effect& effect = last_touch(*write, key);
    if (!effect.after.deadline) continue;
    const auto [earliest_ms, latest_ms] = effect.after.deadline->window;
    const double late_ms = milliseconds_of(inquiry.culprit.call_ns) - static_cast<double>(latest_ms + 1);
    const double early_ms = static_cast<double>(earliest_ms) - milliseconds_of(inquiry.culprit.return_ns);
    const std::string life = fmt::format("the time to live that {} had after {}", inquiry.words.key(key),
                                         inquiry.words.call(write->request, effect.call));
    const std::vector evidence{write->request.index, write->request.calls[effect.call].origin};
    if (late_ms > 0 || (early_ms <= 0 && !inquiry.tracer.at(key).value)) {
      revived[key] = immortal(effect.after);
      const std::string when = late_ms > 0
                                   ? fmt::format("at least {} before it was sent", show_duration(late_ms))
                                   : "already, as an earlier reply showed";
      served = {"expired-key-served",
                {inquiry.wrong_origin()},
                fmt::format("{}, but {} had run out {}.", inquiry.answer(), life, when),
                evidence,
                true,
                late_ms <= 0};
      if (inquiry.fits({{key, revived[key]}})) return served;
    } else if (early_ms > 0 && early_ms < 1000 && inquiry.outline.history().events.empty() &&
               inquiry.fits({{key, {}}})) {
      return Finding{"key-expired-early",
                     {},
                     fmt::format("{}, as if the key were gone, but {} had at least {} left.",
                                 inquiry.answer(), life, show_duration(early_ms)),
                     evidence};
    }
  }
  return revived.size() > 1 && inquiry.fits(revived) ? served : std::nullopt;
}

// A read of an old value, where real time alone puts a later write before it, needs no rehearsal.
Theory blame_plain_stale_read(Inquiry& inquiry) {
  const auto is_mortal = [](const Effect& effect) { return effect.before.deadline.has_value(); };
  if (std::ranges::any_of(inquiry.modelled.effects, is_mortal) || inquiry.culprit.may_write() ||
      inquiry.culprit.multi || inquiry.keys.size() != 1 || !inquiry.observed().is<Bulk>() ||
      !inquiry.outline.history().events.empty()) {
    return std::nullopt;
  }
  const Step* missed = find_missed_write(inquiry);
  if (missed == nullptr) return std::nullopt;
  const auto [source, overwrite] = staleness_of(inquiry, *missed);
  return source != nullptr && overwrite != nullptr ? Theory(stale_read(inquiry, *missed)) : std::nullopt;
}

Theory blame_missing_write(Inquiry& inquiry) {
  const Step* missed = find_missed_write(inquiry);
  if (missed == nullptr) return find_vanished_write(inquiry, false);
  // A stale read leaves the write in place for later ones, whereas a lost write stays lost.
  const Step* overwrite = staleness_of(inquiry, *missed).overwrite;
  const Step& write =
      overwrite != nullptr && !inquiry.outline.history().events.empty() ? *overwrite : *missed;
  Finding gone = vanished_write(inquiry, inquiry.outline.request(write.request.index), [&] {
    const OperationIndex origin = write.request.calls[write.touch_of(inquiry.keys)->call].origin;
    const Request whole = inquiry.outline.request(write.request.index);
    return static_cast<std::size_t>(std::ranges::find(whole.calls, origin, &Call::origin) -
                                    whole.calls.begin());
  }());
  if (gone.commands.empty()) return gone;
  auto vanished = find_vanished_write(inquiry, false);
  if (vanished && vanished->kind != "acknowledged-write-lost" && vanished->kind != "torn-command")
    return vanished;
  if (auto confirmed = vanished ? find_vanished_write(inquiry, true) : std::nullopt) return confirmed;
  return stale_read(inquiry, *missed);
}

Theory blame_repeated_write(Inquiry& inquiry) {
  // A read that races with a write may have caught it half done, so later replies must show the repeat too.
  const bool passing = inquiry.is_contested() && inquiry.modelled.touch_of(inquiry.keys) == nullptr;
  Stage& stage = inquiry.stage();
  const auto found = inquiry.find_suspect(
      [&](const Request& request) {
        const bool half_done = passing && !request.multi && request.overlaps(inquiry.culprit);
        const bool guess = request.index == inquiry.culprit.index && !is_repeat_telling(inquiry);
        return request.ran() && !half_done && !guess && inquiry.may_affect(request);
      },
      [&](const Cast& cast, std::size_t position) {
        // The reply may be that of either run.
        for (const std::size_t unheard : {position, position + 1}) {
          Cast twice = cast;
          twice.insert(twice.begin() + static_cast<std::ptrdiff_t>(position), cast[position]);
          twice[position + 1].watches.clear();
          forget_replies(twice[unheard]);
          const Rehearsal rehearsal = stage.rehearse(twice);
          if (passing ? stage.is_confirmed(rehearsal) : stage.is_borne_out(rehearsal)) return true;
        }
        return false;
      });
  if (!found) return std::nullopt;
  const Request& request = stage.cast()[*found];
  const bool itself = request.index == inquiry.culprit.index;
  return Finding{"applied-twice",
                 {request.index},
                 fmt::format("{} rather than {}, as if {} had taken effect twice.", inquiry.answer(),
                             inquiry.words.reply(inquiry.expected()),
                             itself ? (request.multi ? "the transaction" : "it")
                                    : inquiry.words.operation(request.index)),
                 {request.index},
                 true};
}

Theory blame_failed_write(Inquiry& inquiry) {
  const Words& words = inquiry.words;
  const auto stopped = inquiry.find_suspect(
      [&](const Request& request) {
        return !request.ran() && request.index != inquiry.culprit.index && inquiry.may_affect(request);
      },
      [&](Cast& cast, std::size_t position) {
        Request& request = cast[position];
        forget_replies(request);
        request.watches.clear();
        request.lost = request.lost || request.fate == Request::Fate::unfinished;
        if (request.fate == Request::Fate::unfinished) request.return_ns = never_ns;
        request.fate = Request::Fate::ran;
        return inquiry.stage().is_borne_out(inquiry.stage().rehearse(cast));
      });
  if (stopped) {
    const Request& request = inquiry.stage().cast()[*stopped];
    if (request.fate != Request::Fate::unfinished) {
      return Finding{"failed-write-applied",
                     {request.index},
                     fmt::format("{}, which shows the writes of {}, though that {}.", inquiry.answer(),
                                 words.operation(request.index),
                                 request.multi ? "transaction never ran" : "was refused"),
                     {request.index},
                     true};
    }
    return Finding{
        "half-applied-exec",
        {*request.multi},
        fmt::format("{}, which shows the writes queued after {}, though that client never sent EXEC.",
                    inquiry.answer(), words.operation(*request.multi)),
        {request.index},
        true};
  }

  // A command that the model refuses may have left what it would leave on absent keys.
  const Tracer blank(inquiry.outline.history(), inquiry.options);
  KeyNames overwritten;
  for (auto step = inquiry.steps.rbegin(); step != inquiry.steps.rend() && !inquiry.modelled.fits; ++step) {
    for (std::size_t call = 0; call < step->request.calls.size(); ++call) {
      Request alone = step->request;
      alone.calls = {step->request.calls[call]};
      const bool refused = std::ranges::none_of(
          step->effects, [&](const Effect& each) { return each.touched && each.call == call; });
      if (!refused || !alone.ran() || alone.calls.front().reply == nullptr || !inquiry.may_affect(alone))
        continue;
      forget_replies(alone);
      std::map<KeyName, model::Slot> versions;
      for (const Effect& effect : blank.attempt(alone).effects) {
        if (effect.touched && std::ranges::count(overwritten, effect.key) == 0)
          versions[effect.key] = effect.after;
      }
      for (const auto& [key, slot] : versions) {
        if (!inquiry.fits({{key, slot}}) && !(key == versions.begin()->first && inquiry.fits(versions)))
          continue;
        const Call& failed = step->request.calls[call];
        return Finding{
            "failed-write-applied",
            {failed.origin},
            fmt::format("{}, which shows a write by {}, though that answered {} and so must change nothing.",
                        inquiry.answer(), words.call(step->request, call), words.reply(*failed.reply)),
            {step->request.index, failed.origin},
            true};
      }
    }
    for (const Effect& effect : step->effects) {
      if (effect.touched && step->request.precedes(inquiry.culprit)) overwritten.push_back(effect.key);
    }
    if (overwritten.size() > 64) break;
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
