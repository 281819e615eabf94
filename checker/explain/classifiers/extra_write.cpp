// A write that was made when it should not have been, or made again.
#include <array>
#include <ranges>

#include <fmt/core.h>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/plain_commands.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t idle_writes_max = 64;

// A request that never ran, but with whose writes the replies make sense.
const AtomicRequest* find_run_anyway(ViolationContext& context, bool unfinished) {
  return context.find_suspect(
      [&](const AtomicRequest& request) {
        return !request.ran() && (request.fate == AtomicRequest::Fate::unfinished) == unfinished &&
               request.index != context.culprit.index && context.may_affect(request);
      },
      [&](Subhistory& subhistory, std::size_t position) {
        AtomicRequest& request = subhistory[position];
        forget_replies(request);
        request.watches.clear();
        request.fate = AtomicRequest::Fate::ran;
        if (unfinished) {
          request.lost = true;
          request.return_ns = never_ns;
        }
        const CounterfactualResult result = context.counterfactuals().check(subhistory);
        return unfinished || context.reveals_state()
                   ? context.counterfactuals().fits_later_replies(result)
                   : context.counterfactuals().is_needed_by_later_replies(result);
      });
}

// Another write has replaced the key since, by real time.
bool is_superseded(const ViolationContext& context, const AtomicRequest& request, const QualifiedKey& key) {
  return std::ranges::any_of(context.past(), [&](const TracedRequest& step) {
    return request.precedes(step.request) && step.request.precedes(context.culprit) &&
           step.write_to({&key, 1});
  });
}

// Whether the culprit's reply shows what a command that wrote nothing would have left on absent keys.
bool shows_write_of(const ViolationContext& context, AtomicRequest alone) {
  forget_replies(alone);
  KeyVersions versions;
  for (const KeyEffect& effect : Tracer(context.parsed.history(), context.options).attempt(alone).effects) {
    if (effect.touched && !is_superseded(context, alone, effect.key)) versions[effect.key] = effect.after;
  }
  return std::ranges::any_of(versions, [&](const auto& version) { return context.fits({version}); }) ||
         (versions.size() > 1 && context.fits(versions));
}

// Whether the culprit finds a key that only a failed command had aimed at.
bool shows_leftover_of(const ViolationContext& context, const AtomicRequest& alone) {
  const QualifiedKeys keys = context.wrong_keys();
  const auto last = context.last_write(keys);
  const bool was_absent = !last || (!last->effect->after.value && last->request().precedes(alone));
  return alone.calls.front().failed() && !alone.runs_script() && alone.precedes(context.culprit) &&
         keys.size() == 1 && alone.calls.front().names(keys.front(), true) && was_absent &&
         !context.is_contested();
}

MaybeDiagnosis idle_write_applied(const ViolationContext& context) {
  std::size_t tried = 0;
  for (const TracedRequest& step : std::views::reverse(context.steps)) {
    for (std::size_t at = 0; at < step.replies.size() && tried < idle_writes_max; ++at) {
      const CommandCall& call = step.request.calls[at];
      const auto is_its_write = [&](const KeyEffect& each) { return each.touched && each.call == at; };
      // A script may write and then fail, so its reply promises nothing.
      if (call.reply == nullptr || !call.has(CommandSpec::writes) || call.has(CommandSpec::runs_script) ||
          std::ranges::any_of(step.effects, is_its_write))
        continue;
      const AtomicRequest alone = step.request.only(at);
      if (!context.may_affect(alone) || !equivalent(*call.reply, step.replies[at])) continue;
      ++tried;
      if (!shows_write_of(context, alone) && !shows_leftover_of(context, alone)) continue;
      return Diagnosis{"failed-write-applied",
                       {call.origin},
                       context.as_if(fmt::format("{} had written, though it answered {}",
                                                 context.formatter.call(step.request, at),
                                                 context.formatter.reply(*call.reply))),
                       {step.request.index, call.origin},
                       true};
    }
  }
  return std::nullopt;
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
  const auto is_unfinished = [](const TracedRequest& step) {
    return step.request.fate == AtomicRequest::Fate::unfinished;
  };
  const AtomicRequest* request =
      std::ranges::any_of(context.steps, is_unfinished) ? find_run_anyway(context, true) : nullptr;
  if (request == nullptr) return std::nullopt;
  return Diagnosis{
      "half-applied-exec",
      {*request->multi},
      context.as_if(fmt::format("the commands queued after {} had run, though that client never sent EXEC",
                                context.formatter.operation(*request->multi))),
      {request->index},
      true};
}

MaybeDiagnosis blame_failed_write(ViolationContext& context) {
  if (const AtomicRequest* request = find_run_anyway(context, false)) {
    return Diagnosis{
        "failed-write-applied",
        {request->index},
        context.as_if(fmt::format(
            fmt::runtime(request->multi ? "the commands queued before {} had run, though it discarded them"
                                        : "{} had run, though it was refused"),
            context.formatter.operation(request->index))),
        {request->index},
        true};
  }
  const bool conclusive =
      context.wrong() != nullptr && (context.reveals_state() || is_plain(*context.wrong()));
  return conclusive ? idle_write_applied(context) : std::nullopt;
}

MaybeDiagnosis blame_repeated_write(ViolationContext& context) {
  if (!context.reveals_state()) return std::nullopt;
  Counterfactuals& counterfactuals = context.counterfactuals();
  const bool alone = std::ranges::none_of(
      context.steps, [&](const TracedRequest& step) { return step.request.overlaps(context.culprit); });
  // If the last write was not a plain command, it may itself have left the wrong value.
  const auto last = context.last_write(context.wrong_keys());
  const bool trusted = !last || is_plain(last->call()) || last->call().has(CommandSpec::runs_script);
  const AtomicRequest* request = context.find_suspect(
      [&](const AtomicRequest& each) { return each.ran() && context.may_affect(each); },
      [&](const Subhistory& subhistory, std::size_t position) {
        const AtomicRequest& once = subhistory[position];
        // A repeat of a write such as SADD changes nothing, and would explain any reply that says "nothing to
        // do". That is no evidence of a repeat, unless a concurrent client could have provoked a retry.
        const bool own = once.index == context.culprit.index;
        const bool plain = own || std::ranges::all_of(once.calls, is_plain) || once.runs_script();
        // A command that is not plain may simply compute the wrong value. It counts as repeated only beside a
        // race or an injected fault.
        const auto races = [&](const AtomicRequest& other) { return other.overlaps(once); };
        if (!plain && context.parsed.history().events.empty() &&
            std::ranges::count_if(subhistory, races) == 1)
          return false;
        const bool conclusive = trusted && plain && (accumulates(context, once) || (own && !alone));
        // The reply may be that of either run.
        return std::ranges::any_of(std::array{position, position + 1}, [&](std::size_t without_reply) {
          Subhistory twice = subhistory;
          twice.insert(twice.begin() + static_cast<std::ptrdiff_t>(position), once);
          twice[position + 1].watches.clear();
          forget_replies(twice[without_reply]);
          const CounterfactualResult result = counterfactuals.check(twice);
          return conclusive ? counterfactuals.fits_later_replies(result)
                            : counterfactuals.is_needed_by_later_replies(result);
        });
      });
  if (request == nullptr) return std::nullopt;
  std::string subject = context.formatter.operation(request->index);
  if (request->index == context.culprit.index) subject = request->multi ? "the transaction" : "it";
  return Diagnosis{"applied-twice",
                   {request->index},
                   context.as_if(subject + " had taken effect twice"),
                   {request->index},
                   true};
}

}  // namespace redlin::explaining
