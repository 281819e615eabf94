// A write that was made when it should not have been, or made again.
#include <array>
#include <ranges>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/plain_commands.h"
#include "model/refusal.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t idle_writes_max = 64;

// A request that never ran, but with whose writes the replies make sense.
const AtomicRequest* find_run_anyway(ViolationContext& context, bool unfinished) {
  return context.counterfactuals().find(
      [&](const AtomicRequest& request) {
        return !request.ran() && (request.fate == AtomicRequest::Fate::unfinished) == unfinished &&
               request.index != context.culprit.index && context.may_affect(request);
      },
      [&](Experiment& experiment) {
        AtomicRequest& request = experiment.suspect();
        forget_replies(request);
        request.watches.clear();
        request.fate = AtomicRequest::Fate::ran;
        request.lost |= unfinished;
        if (unfinished) request.return_ns = never_ns;
        return experiment.has(needed_support(unfinished || context.reveals_state()));
      });
}

// Whether the culprit's reply shows what a command that wrote nothing would have left on absent keys, or
// finds a key at which only a failed command had aimed.
bool shows_write_of(const ViolationContext& context, AtomicRequest alone) {
  const QualifiedKeys keys = context.wrong_keys();
  const auto last = context.last_write(keys);
  const bool was_absent = !last || (!last->effect->after.value && last->request().precedes(alone));
  if (alone.calls.front().failed() && !alone.runs_script() && alone.precedes(context.culprit) && was_absent &&
      keys.size() == 1 && alone.calls.front().names(keys.front(), true) && !context.nearest_racer(keys))
    return true;
  forget_replies(alone);
  KeyVersions versions;
  for (const KeyEffect& effect : Tracer(context.parsed.history(), context.options).attempt(alone).effects) {
    const auto later = context.last_write({&effect.key, 1});
    if (effect.touched && !(later && alone.precedes(later->request()))) versions[effect.key] = effect.after;
  }
  return std::ranges::any_of(versions, [&](const auto& version) { return context.fits({version}); }) ||
         (versions.size() > 1 && context.fits(versions));
}

// Whether a second run right after the first changes a key again, as that of an INCR does.
bool accumulates(const ViolationContext& context, AtomicRequest request) {
  forget_replies(request);
  Tracer tracer = context.tracer;
  tracer.run(request);
  return std::ranges::any_of(tracer.run(request).effects, [](const KeyEffect& effect) {
    return effect.touched && effect.before.value != effect.after.value;
  });
}

}  // namespace

MaybeDiagnosis blame_abandoned_queue(ViolationContext& context) {
  const AtomicRequest* request = find_run_anyway(context, true);
  if (request == nullptr) return std::nullopt;
  return context.as_if("half-applied-exec", *request->multi,
                       context.say("the commands queued after {} had run, though that client never sent EXEC",
                                   *request->multi),
                       {request->index});
}

MaybeDiagnosis blame_discarded_write(ViolationContext& context) {
  const AtomicRequest* request = find_run_anyway(context, false);
  if (request == nullptr) return std::nullopt;
  const std::string name = context.formatter.operation(request->index);
  return context.as_if("failed-write-applied", request->index,
                       request->multi
                           ? "the commands queued before " + name + " had run, though it discarded them"
                           : name + " had run, though it was refused");
}

// A command that ran, and whose reply rightly says that it wrote nothing.
MaybeDiagnosis blame_idle_write(ViolationContext& context) {
  if (context.wrong() == nullptr || !(context.reveals_state() || is_plain(*context.wrong())))
    return std::nullopt;
  std::size_t tried = 0;
  for (const TracedRequest& step : std::views::reverse(context.steps)) {
    for (std::size_t at = 0; at < step.replies.size() && tried < idle_writes_max; ++at) {
      const CommandCall& call = step.request.calls[at];
      const auto is_its_write = [&](const KeyEffect& each) { return each.touched && each.call == at; };
      if (call.reply == nullptr || std::ranges::any_of(step.effects, is_its_write)) continue;
      // A script may write and then fail, but a server refuses it only before its first write.
      if (call.is_script() && !(call.failed() && model::call_refusal_of(*call.reply->as<Error>()))) continue;
      const AtomicRequest alone = step.request.only(at);
      if (!context.may_affect(alone) || !equivalent(*call.reply, step.replies[at])) continue;
      ++tried;
      if (!shows_write_of(context, alone)) continue;
      return context.as_if("failed-write-applied", call.origin,
                           context.say("{} had written, though it answered {}",
                                       context.formatter.call(step.request, at), *call.reply));
    }
  }
  return std::nullopt;
}

MaybeDiagnosis blame_repeated_write(ViolationContext& context) {
  if (!context.reveals_state()) return std::nullopt;
  // If the last write was not a plain command, it may itself have left the wrong value.
  const auto last = context.last_write(context.wrong_keys());
  const bool trusted = !last || is_plain_or_script(last->call());
  const AtomicRequest* request = context.counterfactuals().find(
      [&](const AtomicRequest& each) { return each.ran() && context.may_affect(each); },
      [&](Experiment& experiment) {
        const AtomicRequest& once = experiment.suspect();
        const bool own = once.index == context.culprit.index;
        const bool plain = own || std::ranges::all_of(once.calls, is_plain) || once.runs_script();
        const auto races = [&](const AtomicRequest& other) { return other.overlaps(once); };
        const bool may_be_retried = once.lost || std::ranges::count_if(experiment.requests, races) > 1;
        // With no cause for a retry, a command that is not plain more likely computed a wrong value. And a
        // repeat of a write such as SADD would explain any reply that says "nothing to do".
        if (!plain && !may_be_retried) return false;
        const bool conclusive = trusted && plain && (accumulates(context, once) || (own && may_be_retried));
        // The reply may be that of either run.
        return std::ranges::any_of(std::array{0, 1}, [&](int without_reply) {
          Experiment twice = experiment;
          const auto first = twice.requests.insert(
              twice.requests.begin() + static_cast<std::ptrdiff_t>(twice.position), once);
          first[1].watches.clear();
          forget_replies(first[without_reply]);
          return twice.has(needed_support(conclusive));
        });
      });
  if (request == nullptr) return std::nullopt;
  const bool is_itself = request->index == context.culprit.index && !request->multi;
  return context.as_if(
      "applied-twice", request->index,
      (is_itself ? "it" : context.formatter.operation(request->index)) + " had taken effect twice");
}

}  // namespace redlin::explaining
