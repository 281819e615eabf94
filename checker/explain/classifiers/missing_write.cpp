// A write that a read missed, or that is gone for good.
#include <fmt/core.h>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/plain_commands.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t calls_dropped_max = 8;

struct Staleness {
  TracedEffect missed;                    // The culprit's reply is right just before this write.
  std::optional<TracedEffect> source;     // The write whose value it saw.
  std::optional<TracedEffect> overwrite;  // The last write that real time puts between the two.
};

std::optional<Staleness> staleness_of(const ViolationContext& context) {
  const auto missed = context.reveals_state() ? context.missed_write() : std::nullopt;
  if (!missed) return std::nullopt;
  Staleness found{*missed};
  for (const TracedRequest& step : context.past()) {
    const auto write = step.write_to({&missed->key(), 1});
    const bool between = step.request.precedes(context.culprit) &&
                         (!found.source || found.source->request().precedes(step.request));
    if (write && &step < missed->step) found.source = write;
    if (write && &step >= missed->step && between) found.overwrite = write;
  }
  return found;
}

Diagnosis stale_read(const ViolationContext& context, const Staleness& staleness) {
  const auto& [missed, source, overwrite] = staleness;
  const TracedEffect later = overwrite.value_or(missed);
  const std::string key = context.formatter.key(missed.key());
  const char* proof = later.request().client == context.culprit.client
                          ? "earlier on the same connection"
                          : "and returned before this command was sent";
  // In a long history, the write whose value it saw may lie before the traced ones.
  const std::string without_source = context.parsed.is_short()
                                         ? context.say("as if {} had never been written", key)
                                         : context.say("which fits an earlier state of {}", key);
  return {"stale-read",
          {context.wrong_origin()},
          context.say("{}, {}; but {} {}, {}.", context.answer(),
                      source ? context.say("which fits {} as {} left it", key, *source) : without_source,
                      later, source ? "then wrote that key" : "wrote it",
                      overwrite ? proof : "and other replies show that it did so before this command"),
          {source.value_or(later).origin(), later.origin()}};
}

// A whole request, or one of its calls.
struct Vanished {
  const AtomicRequest* request = nullptr;
  std::size_t call = 0;
};

// Looks for a write that, when left out, makes the replies linearizable. Some later reply must confirm that,
// unless the culprit's reply reveals the state and `likely` accepts the write.
Vanished find_vanished(ViolationContext& context, const std::function<bool(const AtomicRequest&)>& is_suspect,
                       const std::function<bool(const CommandCall&)>& likely) {
  std::size_t call = 0;
  const AtomicRequest* request = context.counterfactuals().find(
      [&](const AtomicRequest& each) { return each.ran() && is_suspect(each) && context.may_affect(each); },
      [&](Experiment& experiment) {
        const AtomicRequest whole = experiment.suspect();
        const bool conclusive = context.wrong() != nullptr && context.reveals_state();
        const auto holds = [&] {
          return experiment.has(needed_support(conclusive && likely(whole.calls[call])));
        };
        const bool own = whole.index == context.culprit.index;
        const std::size_t calls = std::min(own ? context.wrong_call : whole.calls.size(), calls_dropped_max);
        for (call = 0; whole.calls.size() > 1 && call < calls; ++call) {
          auto& rest = experiment.suspect().calls = whole.calls;
          rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(call));
          if (context.may_affect(whole.only(call)) && holds()) return true;
        }
        for (call = 0; !context.may_affect(whole.only(call));) ++call;
        experiment.suspect().fate = AtomicRequest::Fate::discarded;
        return !own && holds();
      });
  return {request, call};
}

Diagnosis lost_write(const ViolationContext& context, const AtomicRequest& write, std::size_t call) {
  return context.as_if("acknowledged-write-lost", write.calls[call].origin,
                       fmt::format("{} had written nothing, though {}", context.formatter.call(write, call),
                                   write.lost ? "an earlier reply showed its write" : "it was acknowledged"));
}

}  // namespace

MaybeDiagnosis blame_rollback(ViolationContext& context) {
  const auto [request, call] = find_vanished(
      context,
      [](const AtomicRequest& each) {
        return (each.multi || each.runs_script()) && std::ranges::any_of(each.calls, &CommandCall::failed);
      },
      [](const CommandCall& write) { return write.failed() || is_plain(write); });
  if (request == nullptr) return std::nullopt;
  const CommandCall& write = request->calls[call];
  // A transaction that is still in flight may as well have been seen half done.
  if (!write.failed() && !request->precedes(context.culprit)) return std::nullopt;
  const OperationIndex error = std::ranges::find_if(request->calls, &CommandCall::failed)->origin;
  return context.as_if(
      "runtime-error-mishandled", write.failed() ? write.origin : request->index,
      fmt::format("{} had written nothing; but {} undoes no write", context.formatter.call(*request, call),
                  write.failed() ? "a script's error" : "the error of " + context.formatter.brief(error)),
      {write.origin, error});
}

// The server restarted, or the writer's connection died, between a write and the culprit. That is to blame
// for the loss, and so no command is named.
MaybeDiagnosis blame_breakdown(ViolationContext& context) {
  const auto staleness = staleness_of(context);
  if (!staleness || !staleness->overwrite) return std::nullopt;
  const AtomicRequest& write = staleness->overwrite->request();
  const bool restarted = std::ranges::any_of(context.parsed.history().events, [&](const Event& event) {
    return event.kind == Event::Kind::restart && event.time_ns >= write.call_ns &&
           event.time_ns <= context.culprit.return_ns;
  });
  const auto cut = std::ranges::find_if(context.steps, [&](const TracedRequest& step) {
    return step.request.lost && step.request.client == write.client && write.precedes(step.request);
  });
  if (!restarted && cut == context.steps.end()) return std::nullopt;
  Diagnosis diagnosis = lost_write(context, write, staleness->overwrite->effect->call);
  std::swap(diagnosis.commands, diagnosis.evidence);
  diagnosis.sentence +=
      restarted ? " The server was restarted in between." : " The writer's connection broke in between.";
  if (!restarted) diagnosis.evidence.push_back(cut->request.index);
  return diagnosis;
}

// A stale read leaves the write in place for later ones, whereas a lost write stays lost.
MaybeDiagnosis blame_missing_write(ViolationContext& context) {
  if (!context.reveals_state()) return std::nullopt;
  const auto staleness = staleness_of(context);
  const auto [request, call] = find_vanished(
      context, [&](const AtomicRequest& each) { return each.index != context.culprit.index; },
      [&](const CommandCall& write) { return !staleness && is_plain(write); });
  if (request != nullptr) {
    const CommandCall& write = request->calls[call];
    if (call > 0 && write.has(CommandSpec::whole_database) && !request->calls[call - 1].keys().empty()) {
      return context.as_if(
          "own-writes-unseen", write.origin,
          context.formatter.call(*request, call) + " had not seen the writes queued before it",
          {request->calls[call - 1].origin});
    }
    // Any other command more likely never wrote at all, which is a wrong reply and not a lost write.
    return is_plain_or_script(write) ? MaybeDiagnosis(lost_write(context, *request, call)) : std::nullopt;
  }
  if (!staleness) return std::nullopt;
  const QualifiedKey& key = staleness->missed.key();
  bool missed_plain_write = false;
  for (const TracedRequest& step : std::span(staleness->missed.step, context.steps.data() + context.placed)) {
    const auto write = step.write_to({&key, 1});
    missed_plain_write |= write && is_plain_or_script(write->call());
    // Such a command may have brought the old value back, as RENAME can, or have written only in the server.
    const auto may_be_cause = [&](const CommandCall& each) {
      return each.names(key, true) && !is_plain_or_script(each) && (!write || each.keys().size() > 1);
    };
    if (std::ranges::any_of(step.request.calls, may_be_cause)) return std::nullopt;
  }
  return missed_plain_write ? MaybeDiagnosis(stale_read(context, *staleness)) : std::nullopt;
}

// Needs only the writes of the culprit's key.
MaybeDiagnosis blame_plain_stale_read(ViolationContext& context) {
  const auto has_deadline = [](const KeyEffect& effect) { return effect.before.deadline.has_value(); };
  if (std::ranges::any_of(context.modelled.effects, has_deadline) || !context.observed().is<Bulk>() ||
      std::ranges::count(context.parsed.history().events, Event::Kind::restart, &Event::kind) > 0)
    return std::nullopt;
  const auto staleness = staleness_of(context);
  if (!staleness || !staleness->source || !staleness->overwrite) return std::nullopt;
  return stale_read(context, *staleness);
}

}  // namespace redlin::explaining
