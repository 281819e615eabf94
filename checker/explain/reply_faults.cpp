// A reply that is wrong in itself, with no sign of a deeper fault.
#include <fmt/format.h>

#include "checker/explain/inquiry.h"

namespace redlin::explaining {
namespace {

bool is_wrong_type(const Reply& reply) {
  return reply.is<Error>() && reply.as<Error>()->code() == "WRONGTYPE";
}

// The first effect of the wrong call on a key that holds something.
const Effect* held_key(const Inquiry& inquiry) {
  const auto found = std::ranges::find_if(inquiry.modelled.effects, [&](const Effect& effect) {
    return effect.call == inquiry.wrong_call && effect.key.database >= 0 && effect.before.value;
  });
  return found == inquiry.modelled.effects.end() ? nullptr : &*found;
}

Finding plainly_wrong(const Inquiry& inquiry, std::string_view kind) {
  const Words& words = inquiry.words;
  Finding finding{kind, {inquiry.wrong_origin()}, "", {}, true, inquiry.is_contested()};
  std::string state;
  if (const Effect* effect = held_key(inquiry); effect != nullptr && !finding.needs_observers) {
    state = fmt::format(" when {} holds {}", words.key(effect->key), words.state(effect->before));
  }
  finding.sentence =
      fmt::format("{}, but Redis answers {}{}{}.", inquiry.answer(), words.reply(inquiry.expected()), state,
                  finding.needs_observers ? " here, and no order of the concurrent commands helps" : "");
  return finding;
}

}  // namespace

Theory blame_type_check(Inquiry& inquiry) {
  const Effect* effect = held_key(inquiry);
  if (effect == nullptr || inquiry.observed().is<Error>()) return std::nullopt;
  const Call& call = inquiry.culprit.calls[inquiry.wrong_call];
  const bool other_type = call.spec->family == Family::string && call.may_write() &&
                          !std::holds_alternative<model::String>(*effect->before.value);
  if (!is_wrong_type(inquiry.expected()) && !other_type) return std::nullopt;
  // A key that only just changed its type may as well have been read too early.
  const bool retyped =
      std::ranges::count_if(inquiry.steps, [&](const Step& step) {
        const Effect* write = step.touch_of({&effect->key, 1});
        return write != nullptr &&
               (!write->after.value || write->after.value->index() != effect->before.value->index());
      }) > 0;
  if (!other_type && (retyped || inquiry.is_contested())) return std::nullopt;
  if (other_type && inquiry.is_contested() && retyped) return std::nullopt;
  const bool hidden = inquiry.culprit.multi && inquiry.observed().is<Null>() && call.may_write();
  return plainly_wrong(inquiry, hidden ? "runtime-error-mishandled" : "wrong-type-accepted");
}

Theory blame_reply_form(Inquiry& inquiry) {
  const Reply& observed = inquiry.observed();
  const Reply& expected = inquiry.expected();
  if (observed.is<Null>() && expected.is<Null>() && !equivalent(observed, expected)) {
    return plainly_wrong(inquiry, "wrong-null-shape");
  }
  // An error that the command would not give on these keys in any state is no matter of order.
  if (!observed.is<Error>() || is_wrong_type(observed) || inquiry.is_contested() ||
      inquiry.culprit.runs_script()) {
    return std::nullopt;
  }
  if (inquiry.wrong_call >= inquiry.culprit.calls.size() || inquiry.last_write(inquiry.keys) != nullptr)
    return std::nullopt;
  return blame_reply(inquiry);
}

Finding blame_reply(Inquiry& inquiry) {
  const bool failed = inquiry.observed().is<Error>();
  if (inquiry.expected().is<Error>())
    return plainly_wrong(inquiry, failed ? "wrong-error-code" : "missing-error");
  if (failed) return plainly_wrong(inquiry, "unexpected-error");
  Finding finding = plainly_wrong(inquiry, "wrong-reply");
  // A read may be right, and show what an earlier write did wrong.
  const KeyNames keys = inquiry.wrong_keys();
  const Step* write = inquiry.last_write(keys);
  if (write != nullptr && !inquiry.culprit.may_write()) {
    const OperationIndex origin = write->request.calls[write->touch_of(keys)->call].origin;
    finding.commands.push_back(origin);
    finding.evidence = {write->request.index, origin};
  }
  return finding;
}

}  // namespace redlin::explaining
