// A reply that is wrong in itself, with no sign of a deeper fault.
#include <fmt/format.h>

#include "checker/explain/coincidence.h"
#include "checker/explain/evidence.h"
#include "checker/explain/kinds.h"
#include "checker/explain/theories/theories.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t states_named_max = 3;

// The wrong command's effects on keys.
std::vector<const Effect*> wrong_effects(const Inquiry& inquiry) {
  std::vector<const Effect*> effects;
  for (const Effect& effect : inquiry.modelled.effects) {
    if (effect.call == inquiry.wrong_call && effect.key.database >= 0) effects.push_back(&effect);
  }
  return effects;
}

// The model words its errors in its own way, and only their codes are those of Redis.
std::string what_redis_does(const Inquiry& inquiry) {
  const Error* error = inquiry.expected().as<Error>();
  if (error == nullptr) return "answers " + inquiry.words.reply(inquiry.expected());
  return "fails it with " + inquiry.words.reply(Status{std::string(error->code())});
}

// Long replies are cut short, perhaps before they differ.
std::string first_difference(const Inquiry& inquiry) {
  const Bulk* got_text = inquiry.observed().as<Bulk>();
  const Bulk* right_text = inquiry.expected().as<Bulk>();
  if (got_text != nullptr && right_text != nullptr &&
      inquiry.words.reply(*got_text) == inquiry.words.reply(*right_text)) {
    const auto differing = std::ranges::mismatch(got_text->bytes, right_text->bytes).in1;
    return fmt::format(" They first differ at offset {}.", differing - got_text->bytes.begin());
  }
  const Array* got = inquiry.observed().as<Array>();
  const Array* right = inquiry.expected().as<Array>();
  constexpr std::size_t glance_max = 4;
  if (got == nullptr || right == nullptr || std::max(got->size(), right->size()) <= glance_max) return "";
  if (got->size() != right->size())
    return fmt::format(" That is {} elements rather than {}.", got->size(), right->size());
  const auto [ours, theirs] = std::ranges::mismatch(*got, *right, equivalent);
  if (ours == got->end() || inquiry.wrong() == nullptr || inquiry.wrong()->has(CommandSpec::unordered))
    return "";
  return fmt::format(" Element {} is {} rather than {}.", ours - got->begin() + 1, inquiry.words.reply(*ours),
                     inquiry.words.reply(*theirs));
}

// when stock holds "4" and log is absent
std::string setting_of(const Inquiry& inquiry) {
  std::vector<std::string> states;
  for (const Effect* effect : wrong_effects(inquiry)) {
    states.push_back(fmt::format("{} {} {}", inquiry.words.key(effect->key),
                                 effect->before.value ? "holds" : "is", inquiry.words.state(effect->before)));
  }
  if (states.empty() || states.size() > states_named_max) return "";
  return fmt::format(" when {}", fmt::join(states, " and "));
}

Finding plainly_wrong(const Inquiry& inquiry, std::string_view kind) {
  const bool contested = inquiry.is_contested();
  return {kind,
          {inquiry.wrong_origin()},
          fmt::format("{}, but Redis {}{}.{}", inquiry.answer(), what_redis_does(inquiry),
                      contested ? " here; no order of the concurrent commands fits all the replies"
                                : setting_of(inquiry),
                      first_difference(inquiry)),
          {},
          true,
          contested || inquiry.wrong() == nullptr};
}

// Where two replies differ in nothing but the shape of nulls: the first such null of `got`.
const Null* misshapen_null(const Reply& got, const Reply& right, bool& otherwise_equal) {
  if (got.is<Null>() && right.is<Null>()) return equivalent(got, right) ? nullptr : got.as<Null>();
  const Array* items = got.as<Array>();
  if (items == nullptr || !right.is<Array>() || items->size() != right.as<Array>()->size()) {
    otherwise_equal = otherwise_equal && equivalent(got, right);
    return nullptr;
  }
  const Null* first = nullptr;
  for (std::size_t at = 0; at < items->size(); ++at) {
    const Null* found = misshapen_null((*items)[at], (*right.as<Array>())[at], otherwise_equal);
    if (first == nullptr) first = found;
  }
  return first;
}

}  // namespace

Theory blame_null_shape(Inquiry& inquiry) {
  const Request& culprit = inquiry.culprit;
  for (const Reply& allowed : inquiry.failed.allowed) {
    const Array* items = allowed.as<Array>();
    if (culprit.multi && (items == nullptr || items->size() != culprit.calls.size())) continue;
    for (std::size_t at = 0; at < culprit.calls.size() && culprit.calls[at].reply != nullptr; ++at) {
      bool otherwise_equal = true;
      const Null* null =
          misshapen_null(*culprit.calls[at].reply, culprit.multi ? (*items)[at] : allowed, otherwise_equal);
      if (null == nullptr || !otherwise_equal) continue;
      const bool is_string = *null == null_string;
      return Finding{"wrong-null-shape",
                     {culprit.calls[at].origin},
                     fmt::format("{} answered with a null {} where Redis has a null {}.",
                                 inquiry.words.call(culprit, at), is_string ? "string" : "array",
                                 is_string ? "array" : "string"),
                     {culprit.calls[at].origin}};
    }
  }
  return std::nullopt;
}

Theory blame_type_check(Inquiry& inquiry) {
  const std::vector<const Effect*> effects = wrong_effects(inquiry);
  const auto held =
      std::ranges::find_if(effects, [](const Effect* each) { return each->before.value.has_value(); });
  if (held == effects.end() || inquiry.observed().is<Error>()) return std::nullopt;
  const Effect& effect = **held;
  const Call& call = *inquiry.wrong();
  const bool refused =
      inquiry.expected().is<Error>() && inquiry.expected().as<Error>()->code() == "WRONGTYPE";
  // SETNX and its kin decline a key of another type without an error.
  const bool declined = call.spec->family == Family::string && call.may_write() && !effect.touched &&
                        !std::holds_alternative<model::String>(*effect.before.value);
  if (!refused && !declined) return std::nullopt;
  // A key that only just changed its type may as well have been read too early.
  const bool retyped = std::ranges::any_of(inquiry.racers_of(inquiry.culprit), [&](const Step* step) {
    const auto write = step->write_to({&effect.key, 1});
    if (!write) return false;
    const auto& [before, after] = std::tie(write->effect->before.value, write->effect->after.value);
    return !before || !after || before->index() != after->index();
  });
  if (retyped) return std::nullopt;
  const bool hidden =
      inquiry.culprit.multi && inquiry.observed().is<Null>() && call.may_write() && is_plain(call);
  return plainly_wrong(inquiry, hidden ? "runtime-error-mishandled" : "wrong-type-accepted");
}

Finding blame_reply(Inquiry& inquiry) {
  const bool failed = inquiry.observed().is<Error>();
  std::string_view kind = failed ? "unexpected-error" : "wrong-reply";
  if (inquiry.expected().is<Error>()) kind = failed ? "wrong-error-code" : "missing-error";
  Finding finding = plainly_wrong(inquiry, kind);
  // A plain command is likely right, and shows what an earlier write did wrong.
  const std::vector<Use> writes = writes_behind(inquiry);
  const auto odd = std::ranges::find_if(writes, [](const Use& write) { return !is_plain(write.call()); });
  if (odd != writes.end() && inquiry.wrong() != nullptr && is_plain(*inquiry.wrong()))
    finding.commands.push_back(odd->origin());
  const auto is_odd_write = [](const Call& call) { return call.may_write() && !is_plain(call); };
  if (inquiry.is_telling() && odd == writes.end() &&
      std::ranges::none_of(inquiry.culprit.calls, is_odd_write))
    return finding;
  for (const AnomalyKind& each : anomaly_kinds()) {
    if (each.family == AnomalyFamily::inferred) finding.not_ruled_out.push_back(each.name);
  }
  return finding;
}

}  // namespace redlin::explaining
