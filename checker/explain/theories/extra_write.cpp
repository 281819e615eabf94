// A write that was made when it should not have been, or made again.
#include <array>
#include <ranges>

#include <fmt/core.h>

#include "checker/explain/coincidence.h"
#include "checker/explain/theories/theories.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t idle_writes_max = 64;

// A request that never ran, but with whose writes the replies make sense.
const Request* find_run_anyway(Inquiry& inquiry, bool unfinished) {
  return inquiry.find_suspect(
      [&](const Request& request) {
        return !request.ran() && (request.fate == Request::Fate::unfinished) == unfinished &&
               request.index != inquiry.culprit.index && inquiry.may_affect(request);
      },
      [&](Cast& cast, std::size_t position) {
        Request& request = cast[position];
        forget_replies(request);
        request.watches.clear();
        request.fate = Request::Fate::ran;
        if (unfinished) {
          request.lost = true;
          request.return_ns = never_ns;
        }
        const Rehearsal rehearsal = inquiry.stage().rehearse(cast);
        return unfinished || inquiry.is_telling() ? inquiry.stage().is_borne_out(rehearsal)
                                                  : inquiry.stage().is_confirmed(rehearsal);
      });
}

// Another write has replaced the key since, by real time.
bool is_superseded(const Inquiry& inquiry, const Request& request, const KeyName& key) {
  return std::ranges::any_of(inquiry.past(), [&](const Step& step) {
    return request.precedes(step.request) && step.request.precedes(inquiry.culprit) &&
           step.write_to({&key, 1});
  });
}

// Whether the culprit's reply shows what a command that wrote nothing would have left on absent keys.
bool shows_write_of(const Inquiry& inquiry, Request alone) {
  forget_replies(alone);
  Versions versions;
  for (const Effect& effect : Tracer(inquiry.outline.history(), inquiry.options).attempt(alone).effects) {
    if (effect.touched && !is_superseded(inquiry, alone, effect.key)) versions[effect.key] = effect.after;
  }
  return std::ranges::any_of(versions, [&](const auto& version) { return inquiry.fits({version}); }) ||
         (versions.size() > 1 && inquiry.fits(versions));
}

// Whether the culprit finds a key that only a failed command had aimed at.
bool shows_debris_of(const Inquiry& inquiry, const Request& alone) {
  const KeyNames keys = inquiry.wrong_keys();
  const auto last = inquiry.last_write(keys);
  const bool was_absent = !last || (!last->effect->after.value && last->request().precedes(alone));
  return alone.calls.front().failed() && !alone.runs_script() && alone.precedes(inquiry.culprit) &&
         keys.size() == 1 && alone.calls.front().names(keys.front(), true) && was_absent &&
         !inquiry.is_contested();
}

Theory idle_write_applied(const Inquiry& inquiry) {
  std::size_t tried = 0;
  for (const Step& step : std::views::reverse(inquiry.steps)) {
    for (std::size_t at = 0; at < step.replies.size() && tried < idle_writes_max; ++at) {
      const Call& call = step.request.calls[at];
      const auto is_its_write = [&](const Effect& each) { return each.touched && each.call == at; };
      // A script may write and then fail, so its reply promises nothing.
      if (call.reply == nullptr || !call.has(CommandSpec::writes) || call.has(CommandSpec::runs_script) ||
          std::ranges::any_of(step.effects, is_its_write))
        continue;
      const Request alone = step.request.only(at);
      if (!inquiry.may_affect(alone) || !equivalent(*call.reply, step.replies[at])) continue;
      ++tried;
      if (!shows_write_of(inquiry, alone) && !shows_debris_of(inquiry, alone)) continue;
      return Finding{
          "failed-write-applied",
          {call.origin},
          inquiry.as_if(fmt::format("{} had written, though it answered {}",
                                    inquiry.words.call(step.request, at), inquiry.words.reply(*call.reply))),
          {step.request.index, call.origin},
          true};
    }
  }
  return std::nullopt;
}

// Whether a second run right after the first changes a key again, as that of an INCR does.
bool accumulates(const Inquiry& inquiry, Request request) {
  forget_replies(request);
  Tracer tracer = inquiry.tracer;
  tracer.run(request);
  return std::ranges::any_of(tracer.run(request).effects, [](const Effect& effect) {
    return effect.touched && effect.before.value != effect.after.value;
  });
}

}  // namespace

Theory blame_abandoned_queue(Inquiry& inquiry) {
  const auto is_unfinished = [](const Step& step) { return step.request.fate == Request::Fate::unfinished; };
  const Request* request =
      std::ranges::any_of(inquiry.steps, is_unfinished) ? find_run_anyway(inquiry, true) : nullptr;
  if (request == nullptr) return std::nullopt;
  return Finding{
      "half-applied-exec",
      {*request->multi},
      inquiry.as_if(fmt::format("the commands queued after {} had run, though that client never sent EXEC",
                                inquiry.words.operation(*request->multi))),
      {request->index},
      true};
}

Theory blame_failed_write(Inquiry& inquiry) {
  if (const Request* request = find_run_anyway(inquiry, false)) {
    return Finding{
        "failed-write-applied",
        {request->index},
        inquiry.as_if(fmt::format(
            fmt::runtime(request->multi ? "the commands queued before {} had run, though it discarded them"
                                        : "{} had run, though it was refused"),
            inquiry.words.operation(request->index))),
        {request->index},
        true};
  }
  const bool telling = inquiry.wrong() != nullptr && (inquiry.is_telling() || is_plain(*inquiry.wrong()));
  return telling ? idle_write_applied(inquiry) : std::nullopt;
}

Theory blame_repeated_write(Inquiry& inquiry) {
  if (!inquiry.is_telling()) return std::nullopt;
  Stage& stage = inquiry.stage();
  const bool alone = std::ranges::none_of(
      inquiry.steps, [&](const Step& step) { return step.request.overlaps(inquiry.culprit); });
  // An odd command may have left the key otherwise than the model has it.
  const auto last = inquiry.last_write(inquiry.wrong_keys());
  const bool trusted = !last || is_plain(last->call()) || last->call().has(CommandSpec::runs_script);
  const Request* request = inquiry.find_suspect(
      [&](const Request& each) { return each.ran() && inquiry.may_affect(each); },
      [&](const Cast& cast, std::size_t position) {
        const Request& once = cast[position];
        // A second run that changes nothing excuses any reply that says "nothing to do". That is no sign of a
        // repeat, unless another client was there to provoke one.
        const bool own = once.index == inquiry.culprit.index;
        const bool plain = own || std::ranges::all_of(once.calls, is_plain) || once.runs_script();
        // Reads only repeat what an odd command got wrong, so it takes a race or a fault to suggest a retry.
        const auto races = [&](const Request& other) { return other.overlaps(once); };
        if (!plain && inquiry.outline.history().events.empty() && std::ranges::count_if(cast, races) == 1)
          return false;
        const bool telling = trusted && plain && (accumulates(inquiry, once) || (own && !alone));
        // The reply may be that of either run.
        return std::ranges::any_of(std::array{position, position + 1}, [&](std::size_t unheard) {
          Cast twice = cast;
          twice.insert(twice.begin() + static_cast<std::ptrdiff_t>(position), once);
          twice[position + 1].watches.clear();
          forget_replies(twice[unheard]);
          const Rehearsal rehearsal = stage.rehearse(twice);
          return telling ? stage.is_borne_out(rehearsal) : stage.is_confirmed(rehearsal);
        });
      });
  if (request == nullptr) return std::nullopt;
  std::string subject = inquiry.words.operation(request->index);
  if (request->index == inquiry.culprit.index) subject = request->multi ? "the transaction" : "it";
  return Finding{"applied-twice",
                 {request->index},
                 inquiry.as_if(subject + " had taken effect twice"),
                 {request->index},
                 true};
}

}  // namespace redlin::explaining
