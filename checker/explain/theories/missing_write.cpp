// A write that a read missed, or that is gone for good.
#include <fmt/core.h>

#include "checker/explain/coincidence.h"
#include "checker/explain/theories/theories.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t calls_dropped_max = 8;

// What the culprit saw, and a write that real time puts between the two.
struct Staleness {
  std::optional<Use> source;
  std::optional<Use> overwrite;
};

Staleness staleness_of(const Inquiry& inquiry, const Use& missed) {
  Staleness found;
  for (const Step& step : inquiry.past()) {
    const auto write = step.write_to({&missed.key(), 1});
    if (!write) continue;
    if (&step < missed.step) {
      found.source = write;
    } else if (step.request.precedes(inquiry.culprit) &&
               (!found.source || found.source->request().precedes(step.request))) {
      // The latest command outside a transaction makes the shortest proof.
      if (!step.request.multi || !found.overwrite || found.overwrite->request().multi)
        found.overwrite = write;
    }
  }
  return found;
}

Finding stale_read(const Inquiry& inquiry, const Use& missed) {
  const auto [source, overwrite] = staleness_of(inquiry, missed);
  const Use later = overwrite.value_or(missed);
  const std::string key = inquiry.words.key(missed.key());
  const char* proof = later.request().client == inquiry.culprit.client
                          ? "earlier on the same connection"
                          : "and returned before this command was sent";
  Finding finding{"stale-read", {inquiry.wrong_origin()}, "", {}, false, !overwrite};
  finding.sentence =
      fmt::format("{}, {}; but {} {}, {}.", inquiry.answer(),
                  source ? fmt::format("which fits {} as {} left it", key, inquiry.name(*source))
                         : fmt::format("as if {} had never been written", key),
                  inquiry.name(later), source ? "then wrote that key" : "wrote it",
                  overwrite ? proof : "and other replies show that it did so before this command");
  if (source) finding.show(*source);
  finding.show(later);
  // Otherwise the expected reply would come from nowhere.
  if (!inquiry.culprit.multi && !inquiry.failed.allowed.empty()) {
    Request expecting = inquiry.culprit;
    expecting.calls.front().reply = &inquiry.expected();
    if (!inquiry.tracer.attempt_on(expecting, {{later.key(), later.effect->after}}).fits)
      finding.sentence += " The expected reply comes from yet another write.";
  }
  return finding;
}

// How the server restarted, or the writer's connection died, between a write and the culprit.
std::optional<std::string_view> breakdown_since(const Inquiry& inquiry, const Request& write,
                                                std::vector<OperationIndex>& evidence) {
  for (const Event& event : inquiry.outline.history().events) {
    if (event.kind == Event::Kind::restart && event.time_ns >= write.call_ns &&
        event.time_ns <= inquiry.culprit.return_ns)
      return "The server was restarted in between.";
  }
  for (const Step& step : inquiry.steps) {
    if (!step.request.lost || step.request.client != write.client || !write.precedes(step.request)) continue;
    evidence.push_back(step.request.index);
    return "The writer's connection broke in between.";
  }
  return std::nullopt;
}

// A whole request, or one of its calls.
struct Vanished {
  const Request* request = nullptr;
  std::size_t call = 0;
};

// Looks for a write without which the replies make sense. Later replies must need its absence, unless the
// culprit's reply is telling and the write is `likely` to vanish.
Vanished find_vanished(Inquiry& inquiry, const std::function<bool(const Request&)>& suspect,
                       const std::function<bool(const Call&)>& likely) {
  Stage& stage = inquiry.stage();
  Vanished found;
  found.request = inquiry.find_suspect(
      [&](const Request& request) {
        return request.ran() && suspect(request) && inquiry.may_affect(request);
      },
      [&](Cast& cast, std::size_t position) {
        const Request& whole = stage.cast()[position];
        const auto holds = [&] {
          const Rehearsal rehearsal = stage.rehearse(cast);
          const bool telling =
              inquiry.wrong() != nullptr && inquiry.is_telling() && likely(whole.calls[found.call]);
          return telling ? stage.is_borne_out(rehearsal) : stage.is_confirmed(rehearsal);
        };
        const auto affects = [&] { return inquiry.may_affect(whole.only(found.call)); };
        const bool own = whole.index == inquiry.culprit.index;
        const std::size_t calls = own ? inquiry.wrong_call : whole.calls.size();
        for (found.call = 0; whole.calls.size() > 1 && found.call < std::min(calls, calls_dropped_max);
             ++found.call) {
          cast[position] = whole;
          cast[position].calls.erase(cast[position].calls.begin() + static_cast<std::ptrdiff_t>(found.call));
          if (affects() && holds()) return true;
        }
        for (found.call = 0; !affects();) ++found.call;
        cast[position].fate = Request::Fate::discarded;
        return !own && holds();
      });
  return found;
}

Finding as_if_unwritten(const Inquiry& inquiry, const Request& write, std::size_t call, std::string_view kind,
                        std::string_view rest) {
  const std::string outcome = inquiry.wrong() != nullptr
                                  ? inquiry.answer()
                                  : inquiry.words.operation(inquiry.culprit.index) + " committed";
  const OperationIndex origin = write.calls[call].origin;
  return {kind,
          {origin},
          fmt::format("{}, as if {} had written nothing{}", outcome, inquiry.words.call(write, call), rest),
          {write.index, origin},
          true,
          write.lost || inquiry.wrong() == nullptr};
}

// A write that is gone for good, with what its circumstances say of the cause.
Finding vanished_write(const Inquiry& inquiry, const Request& write, std::size_t call) {
  if (call > 0 && !write.calls[call - 1].keys().empty() &&
      write.calls[call].has(CommandSpec::whole_database)) {
    Finding finding = as_if_unwritten(inquiry, write, call, "own-writes-unseen", "");
    finding.sentence =
        inquiry.as_if(inquiry.words.call(write, call) + " had not seen the writes queued before it");
    finding.evidence.push_back(write.calls[call - 1].origin);
    return finding;
  }
  return as_if_unwritten(
      inquiry, write, call, "acknowledged-write-lost",
      write.lost ? ", though an earlier reply showed its write." : ", though it was acknowledged.");
}

}  // namespace

Theory blame_lost_wakeup(Inquiry& inquiry) {
  const Request& pop = inquiry.culprit;
  if (!pop.may_wait() || !inquiry.observed().is<Null>() || inquiry.expected().is<Null>()) return std::nullopt;
  const Args args = pop.calls.front().command.args();
  const auto source = std::ranges::find_if(
      inquiry.modelled.effects, [](const Effect& effect) { return effect.touched && effect.before.value; });
  if (source == inquiry.modelled.effects.end() ||
      static_cast<double>(pop.return_ns) - static_cast<double>(pop.call_ns) <
          static_cast<double>(model::least_wait_ns(args)))
    return std::nullopt;
  std::optional<Use> supply;
  for (const Step& step : inquiry.past()) {
    for (const Effect& effect : step.effects) {
      const auto& [before, after] = std::tie(effect.before.value, effect.after.value);
      if (effect.key == source->key && after && (!before || before->index() != after->index()))
        supply = {&step, &effect};
    }
  }
  // What was there before the pop was sent needs no waking.
  if (!supply || supply->request().precedes(pop)) return std::nullopt;
  Finding finding{"blocked-client-not-woken",
                  {supply->origin()},
                  fmt::format("{} timed out, though {} had filled {} while it waited.",
                              inquiry.words.operation(pop.index), inquiry.name(*supply),
                              inquiry.words.key(supply->key())),
                  {},
                  true};
  finding.show(*supply);
  return finding;
}

Theory blame_rollback(Inquiry& inquiry) {
  const auto fails = [](const Request& request) {
    return (request.multi || request.runs_script()) && std::ranges::any_of(request.calls, &Call::failed);
  };
  if (!fails(inquiry.culprit) && std::ranges::none_of(inquiry.steps, fails, &Step::request))
    return std::nullopt;
  const auto [request, call] =
      find_vanished(inquiry, fails, [](const Call& write) { return write.failed() || is_plain(write); });
  if (request == nullptr) return std::nullopt;
  const bool own_error = request->calls[call].failed();
  // A transaction that is still in flight may as well have been seen half done.
  if (!own_error && !request->precedes(inquiry.culprit)) return std::nullopt;
  const OperationIndex error = std::ranges::find_if(request->calls, &Call::failed)->origin;
  Finding finding = as_if_unwritten(
      inquiry, *request, call, "runtime-error-mishandled",
      fmt::format("; but {} undoes no write.",
                  own_error ? "a script's error" : "the error of " + inquiry.words.brief(error)));
  if (own_error) return finding;
  finding.commands = {request->index};
  finding.evidence.push_back(error);
  return finding;
}

Theory blame_breakdown(Inquiry& inquiry) {
  const auto is_lost = [](const Step& step) { return step.request.lost; };
  if (inquiry.outline.history().events.empty() && std::ranges::none_of(inquiry.steps, is_lost))
    return std::nullopt;
  const auto missed = inquiry.is_telling() ? inquiry.missed_write() : std::nullopt;
  const auto write = missed ? staleness_of(inquiry, *missed).overwrite : std::nullopt;
  std::vector<OperationIndex> evidence;
  const auto breakdown = write ? breakdown_since(inquiry, write->request(), evidence) : std::nullopt;
  if (!breakdown) return std::nullopt;
  Finding finding = as_if_unwritten(
      inquiry, write->request(), write->effect->call, "acknowledged-write-lost",
      fmt::format(", though {}. {}",
                  write->request().lost ? "an earlier reply showed its write" : "it was acknowledged",
                  *breakdown));
  finding.commands.clear();
  std::ranges::copy(evidence, std::back_inserter(finding.evidence));
  return finding;
}

// A stale read leaves the write in place for later ones, whereas a lost write stays lost.
Theory blame_missing_write(Inquiry& inquiry) {
  if (!inquiry.is_telling()) return std::nullopt;
  const auto missed = inquiry.missed_write();
  // A script that failed may have got further in the server than in the model.
  const bool after_failed_script = std::ranges::any_of(inquiry.past(), [&](const Step& step) {
    return step.request.runs_script() && step.uses(inquiry.keys) &&
           std::ranges::any_of(step.request.calls, &Call::failed);
  });
  const auto is_other = [&](const Request& request) { return request.index != inquiry.culprit.index; };
  const auto [request, call] = find_vanished(inquiry, is_other, [&](const Call& write) {
    return !missed && !after_failed_script && is_plain(write);
  });
  if (request != nullptr) {
    Finding finding = vanished_write(inquiry, *request, call);
    // A command that does not do its job is not a write that was made and then lost.
    if (finding.kind != "acknowledged-write-lost" || is_plain(request->calls[call]) || request->runs_script())
      return finding;
    return std::nullopt;
  }
  if (!missed) return std::nullopt;
  const auto is_trusted = [&](const Step& step) {
    const auto write = step.write_to({&missed->key(), 1});
    return write && (is_plain(write->call()) || write->call().has(CommandSpec::runs_script));
  };
  const Step* end = inquiry.steps.data() + inquiry.placed;
  // Where real time does not order the writes, a read must have.
  const auto shows_it = [&](const Step& step) {
    return !step.request.may_write() && step.uses({&missed->key(), 1}) &&
           step.request.precedes(inquiry.culprit);
  };
  const bool proven = staleness_of(inquiry, *missed).overwrite || std::any_of(missed->step, end, shows_it);
  // A command such as RENAME may have brought the old value back.
  const auto refills = [&](const Step& step) {
    const auto write = step.write_to({&missed->key(), 1});
    return write && !is_trusted(step) && write->call().keys().size() > 1;
  };
  // And one that wrote nothing in the model may have in the server.
  const auto tries_oddly = [&](const Step& step) {
    return !step.write_to({&missed->key(), 1}) &&
           std::ranges::any_of(step.request.calls, [&](const Call& call) {
             return call.names(missed->key(), true) && !is_plain(call) && !call.has(CommandSpec::runs_script);
           });
  };
  const bool stale = std::none_of(missed->step, end, tries_oddly) && proven &&
                     std::any_of(missed->step, end, is_trusted) && std::none_of(missed->step, end, refills);
  return stale ? Theory(stale_read(inquiry, *missed)) : std::nullopt;
}

Theory blame_plain_stale_read(Inquiry& inquiry) {
  const auto is_mortal = [](const Effect& effect) { return effect.before.deadline.has_value(); };
  const auto is_restart = [](const Event& event) { return event.kind == Event::Kind::restart; };
  if (std::ranges::any_of(inquiry.modelled.effects, is_mortal) || !inquiry.observed().is<Bulk>() ||
      std::ranges::any_of(inquiry.outline.history().events, is_restart)) {
    return std::nullopt;
  }
  const auto missed = inquiry.missed_write();
  if (!missed) return std::nullopt;
  const auto [source, overwrite] = staleness_of(inquiry, *missed);
  return source && overwrite ? Theory(stale_read(inquiry, *missed)) : std::nullopt;
}

}  // namespace redlin::explaining
