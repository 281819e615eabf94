// A write that a read missed, or that is gone for good.
#include <fmt/core.h>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/plain_commands.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t calls_dropped_max = 8;

// What the culprit saw, and a write that real time puts between the two.
struct Staleness {
  std::optional<TracedEffect> source;
  std::optional<TracedEffect> overwrite;
};

Staleness staleness_of(const ViolationContext& context, const TracedEffect& missed) {
  Staleness found;
  for (const TracedRequest& step : context.past()) {
    const auto write = step.write_to({&missed.key(), 1});
    if (!write) continue;
    if (&step < missed.step) {
      found.source = write;
    } else if (step.request.precedes(context.culprit) &&
               (!found.source || found.source->request().precedes(step.request))) {
      // The latest command outside a transaction makes the shortest proof.
      if (!step.request.multi || !found.overwrite || found.overwrite->request().multi)
        found.overwrite = write;
    }
  }
  return found;
}

Diagnosis stale_read(const ViolationContext& context, const TracedEffect& missed) {
  const auto [source, overwrite] = staleness_of(context, missed);
  const TracedEffect later = overwrite.value_or(missed);
  const std::string key = context.formatter.key(missed.key());
  const char* proof = later.request().client == context.culprit.client
                          ? "earlier on the same connection"
                          : "and returned before this command was sent";
  Diagnosis diagnosis{"stale-read", {context.wrong_origin()}, "", {}, false, !overwrite};
  diagnosis.sentence =
      fmt::format("{}, {}; but {} {}, {}.", context.answer(),
                  source ? fmt::format("which fits {} as {} left it", key, context.name(*source))
                         : fmt::format("as if {} had never been written", key),
                  context.name(later), source ? "then wrote that key" : "wrote it",
                  overwrite ? proof : "and other replies show that it did so before this command");
  if (source) diagnosis.show(*source);
  diagnosis.show(later);
  // Otherwise the expected reply would come from nowhere.
  if (!context.culprit.multi && !context.failed.allowed.empty()) {
    AtomicRequest expecting = context.culprit;
    expecting.calls.front().reply = &context.expected();
    if (!context.tracer.attempt_on(expecting, {{later.key(), later.effect->after}}).fits)
      diagnosis.sentence += " The expected reply comes from yet another write.";
  }
  return diagnosis;
}

// How the server restarted, or the writer's connection died, between a write and the culprit.
std::optional<std::string_view> breakdown_since(const ViolationContext& context, const AtomicRequest& write,
                                                std::vector<OperationIndex>& evidence) {
  for (const Event& event : context.parsed.history().events) {
    if (event.kind == Event::Kind::restart && event.time_ns >= write.call_ns &&
        event.time_ns <= context.culprit.return_ns)
      return "The server was restarted in between.";
  }
  for (const TracedRequest& step : context.steps) {
    if (!step.request.lost || step.request.client != write.client || !write.precedes(step.request)) continue;
    evidence.push_back(step.request.index);
    return "The writer's connection broke in between.";
  }
  return std::nullopt;
}

// A whole request, or one of its calls.
struct Vanished {
  const AtomicRequest* request = nullptr;
  std::size_t call = 0;
};

// Looks for a write that, when left out, makes the replies linearizable. Some later reply must also need it
// left out, unless the culprit's reply reveals the state and `likely` accepts the write.
Vanished find_vanished(ViolationContext& context, const std::function<bool(const AtomicRequest&)>& suspect,
                       const std::function<bool(const CommandCall&)>& likely) {
  Counterfactuals& counterfactuals = context.counterfactuals();
  Vanished found;
  found.request = context.find_suspect(
      [&](const AtomicRequest& request) {
        return request.ran() && suspect(request) && context.may_affect(request);
      },
      [&](Subhistory& subhistory, std::size_t position) {
        const AtomicRequest& whole = counterfactuals.subhistory()[position];
        const auto holds = [&] {
          const CounterfactualResult result = counterfactuals.check(subhistory);
          const bool conclusive =
              context.wrong() != nullptr && context.reveals_state() && likely(whole.calls[found.call]);
          return conclusive ? counterfactuals.fits_later_replies(result)
                            : counterfactuals.is_needed_by_later_replies(result);
        };
        const auto affects = [&] { return context.may_affect(whole.only(found.call)); };
        const bool own = whole.index == context.culprit.index;
        const std::size_t calls = own ? context.wrong_call : whole.calls.size();
        for (found.call = 0; whole.calls.size() > 1 && found.call < std::min(calls, calls_dropped_max);
             ++found.call) {
          subhistory[position] = whole;
          subhistory[position].calls.erase(subhistory[position].calls.begin() +
                                           static_cast<std::ptrdiff_t>(found.call));
          if (affects() && holds()) return true;
        }
        for (found.call = 0; !affects();) ++found.call;
        subhistory[position].fate = AtomicRequest::Fate::discarded;
        return !own && holds();
      });
  return found;
}

Diagnosis as_if_unwritten(const ViolationContext& context, const AtomicRequest& write, std::size_t call,
                          std::string_view kind, std::string_view rest) {
  const std::string outcome = context.wrong() != nullptr
                                  ? context.answer()
                                  : context.formatter.operation(context.culprit.index) + " committed";
  const OperationIndex origin = write.calls[call].origin;
  return {
      kind,
      {origin},
      fmt::format("{}, as if {} had written nothing{}", outcome, context.formatter.call(write, call), rest),
      {write.index, origin},
      true,
      write.lost || context.wrong() == nullptr};
}

// A write that is gone for good, with what its circumstances say of the cause.
Diagnosis vanished_write(const ViolationContext& context, const AtomicRequest& write, std::size_t call) {
  if (call > 0 && !write.calls[call - 1].keys().empty() &&
      write.calls[call].has(CommandSpec::whole_database)) {
    Diagnosis diagnosis = as_if_unwritten(context, write, call, "own-writes-unseen", "");
    diagnosis.sentence =
        context.as_if(context.formatter.call(write, call) + " had not seen the writes queued before it");
    diagnosis.evidence.push_back(write.calls[call - 1].origin);
    return diagnosis;
  }
  return as_if_unwritten(
      context, write, call, "acknowledged-write-lost",
      write.lost ? ", though an earlier reply showed its write." : ", though it was acknowledged.");
}

}  // namespace

MaybeDiagnosis blame_lost_wakeup(ViolationContext& context) {
  const AtomicRequest& pop = context.culprit;
  if (!pop.may_wait() || !context.observed().is<Null>() || context.expected().is<Null>()) return std::nullopt;
  const Args args = pop.calls.front().command.args();
  const auto source = std::ranges::find_if(context.modelled.effects, [](const KeyEffect& effect) {
    return effect.touched && effect.before.value;
  });
  if (source == context.modelled.effects.end() ||
      static_cast<double>(pop.return_ns) - static_cast<double>(pop.call_ns) <
          static_cast<double>(model::least_wait_ns(args)))
    return std::nullopt;
  std::optional<TracedEffect> supply;
  for (const TracedRequest& step : context.past()) {
    for (const KeyEffect& effect : step.effects) {
      const auto& [before, after] = std::tie(effect.before.value, effect.after.value);
      if (effect.key == source->key && after && (!before || before->index() != after->index()))
        supply = {&step, &effect};
    }
  }
  // What was there before the pop was sent needs no waking.
  if (!supply || supply->request().precedes(pop)) return std::nullopt;
  Diagnosis diagnosis{"blocked-client-not-woken",
                      {supply->origin()},
                      fmt::format("{} timed out, though {} had filled {} while it waited.",
                                  context.formatter.operation(pop.index), context.name(*supply),
                                  context.formatter.key(supply->key())),
                      {},
                      true};
  diagnosis.show(*supply);
  return diagnosis;
}

MaybeDiagnosis blame_rollback(ViolationContext& context) {
  const auto fails = [](const AtomicRequest& request) {
    return (request.multi || request.runs_script()) &&
           std::ranges::any_of(request.calls, &CommandCall::failed);
  };
  if (!fails(context.culprit) && std::ranges::none_of(context.steps, fails, &TracedRequest::request))
    return std::nullopt;
  const auto [request, call] = find_vanished(
      context, fails, [](const CommandCall& write) { return write.failed() || is_plain(write); });
  if (request == nullptr) return std::nullopt;
  const bool own_error = request->calls[call].failed();
  // A transaction that is still in flight may as well have been seen half done.
  if (!own_error && !request->precedes(context.culprit)) return std::nullopt;
  const OperationIndex error = std::ranges::find_if(request->calls, &CommandCall::failed)->origin;
  Diagnosis diagnosis = as_if_unwritten(
      context, *request, call, "runtime-error-mishandled",
      fmt::format("; but {} undoes no write.",
                  own_error ? "a script's error" : "the error of " + context.formatter.brief(error)));
  if (own_error) return diagnosis;
  diagnosis.commands = {request->index};
  diagnosis.evidence.push_back(error);
  return diagnosis;
}

MaybeDiagnosis blame_breakdown(ViolationContext& context) {
  const auto is_lost = [](const TracedRequest& step) { return step.request.lost; };
  if (context.parsed.history().events.empty() && std::ranges::none_of(context.steps, is_lost))
    return std::nullopt;
  const auto missed = context.reveals_state() ? context.missed_write() : std::nullopt;
  const auto write = missed ? staleness_of(context, *missed).overwrite : std::nullopt;
  std::vector<OperationIndex> evidence;
  const auto breakdown = write ? breakdown_since(context, write->request(), evidence) : std::nullopt;
  if (!breakdown) return std::nullopt;
  Diagnosis diagnosis = as_if_unwritten(
      context, write->request(), write->effect->call, "acknowledged-write-lost",
      fmt::format(", though {}. {}",
                  write->request().lost ? "an earlier reply showed its write" : "it was acknowledged",
                  *breakdown));
  diagnosis.commands.clear();
  std::ranges::copy(evidence, std::back_inserter(diagnosis.evidence));
  return diagnosis;
}

// A stale read leaves the write in place for later ones, whereas a lost write stays lost.
MaybeDiagnosis blame_missing_write(ViolationContext& context) {
  if (!context.reveals_state()) return std::nullopt;
  const auto missed = context.missed_write();
  // A script that failed may have got further in the server than in the model.
  const bool after_failed_script = std::ranges::any_of(context.past(), [&](const TracedRequest& step) {
    return step.request.runs_script() && step.uses(context.keys) &&
           std::ranges::any_of(step.request.calls, &CommandCall::failed);
  });
  const auto is_other = [&](const AtomicRequest& request) { return request.index != context.culprit.index; };
  const auto [request, call] = find_vanished(context, is_other, [&](const CommandCall& write) {
    return !missed && !after_failed_script && is_plain(write);
  });
  if (request != nullptr) {
    Diagnosis diagnosis = vanished_write(context, *request, call);
    // A command that is not plain more likely never wrote at all, which is a wrong reply and not a lost
    // write.
    if (diagnosis.kind != "acknowledged-write-lost" || is_plain(request->calls[call]) ||
        request->runs_script())
      return diagnosis;
    return std::nullopt;
  }
  if (!missed) return std::nullopt;
  const auto is_trusted = [&](const TracedRequest& step) {
    const auto write = step.write_to({&missed->key(), 1});
    return write && (is_plain(write->call()) || write->call().has(CommandSpec::runs_script));
  };
  const TracedRequest* end = context.steps.data() + context.placed;
  // If real time does not order the two writes, an earlier read must have seen the missed one.
  const auto shows_it = [&](const TracedRequest& step) {
    return !step.request.may_write() && step.uses({&missed->key(), 1}) &&
           step.request.precedes(context.culprit);
  };
  const bool proven = staleness_of(context, *missed).overwrite || std::any_of(missed->step, end, shows_it);
  // A command such as RENAME may have brought the old value back.
  const auto refills = [&](const TracedRequest& step) {
    const auto write = step.write_to({&missed->key(), 1});
    return write && !is_trusted(step) && write->call().keys().size() > 1;
  };
  // A command that is not plain, and wrote nothing in the model, may have written in the server.
  const auto tries_oddly = [&](const TracedRequest& step) {
    return !step.write_to({&missed->key(), 1}) &&
           std::ranges::any_of(step.request.calls, [&](const CommandCall& call) {
             return call.names(missed->key(), true) && !is_plain(call) && !call.has(CommandSpec::runs_script);
           });
  };
  const bool stale = std::none_of(missed->step, end, tries_oddly) && proven &&
                     std::any_of(missed->step, end, is_trusted) && std::none_of(missed->step, end, refills);
  return stale ? MaybeDiagnosis(stale_read(context, *missed)) : std::nullopt;
}

MaybeDiagnosis blame_plain_stale_read(ViolationContext& context) {
  const auto has_deadline = [](const KeyEffect& effect) { return effect.before.deadline.has_value(); };
  const auto is_restart = [](const Event& event) { return event.kind == Event::Kind::restart; };
  if (std::ranges::any_of(context.modelled.effects, has_deadline) || !context.observed().is<Bulk>() ||
      std::ranges::any_of(context.parsed.history().events, is_restart)) {
    return std::nullopt;
  }
  const auto missed = context.missed_write();
  if (!missed) return std::nullopt;
  const auto [source, overwrite] = staleness_of(context, *missed);
  return source && overwrite ? MaybeDiagnosis(stale_read(context, *missed)) : std::nullopt;
}

}  // namespace redlin::explaining
