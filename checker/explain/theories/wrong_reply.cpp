// A reply that is wrong in itself, with no sign of a deeper fault.
#include <ranges>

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

// Empty for a reply that is neither text nor a number.
std::pair<std::string_view, std::string> type_and_text(const Reply& reply) {
  if (const Bulk* bulk = reply.as<Bulk>()) return {"a bulk string", bulk->bytes};
  if (const Status* status = reply.as<Status>()) return {"a simple string", status->text};
  if (const Integer* integer = reply.as<Integer>()) return {"an integer", std::to_string(integer->value)};
  return {};
}

// Two replies may differ only in their quotes, or be cut short before they differ.
std::string first_difference(const Inquiry& inquiry) {
  const auto [got_type, got_content] = type_and_text(inquiry.observed());
  const auto [right_type, right_content] = type_and_text(inquiry.expected());
  if (got_type != right_type && !got_content.empty() && got_content == right_content)
    return fmt::format(" That is {} rather than {}.", got_type, right_type);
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

// The writes behind the wrong reply that a server may well get wrong, the latest first.
std::vector<Use> odd_writes_behind(const Inquiry& inquiry) {
  const KeyNames keys = inquiry.wrong_keys();
  std::vector<Use> writes;
  for (const Effect& effect : std::views::reverse(inquiry.modelled.effects)) {
    const Use queued{&inquiry.modelled, &effect};
    const bool came_before = inquiry.wrong() != nullptr && effect.call < inquiry.wrong_call;
    if (came_before && queued.call().may_write() && std::ranges::count(keys, effect.key) > 0 &&
        (writes.empty() || writes.back().origin() != queued.origin()))
      writes.push_back(queued);
  }
  std::ranges::copy(writes_behind(inquiry), std::back_inserter(writes));
  std::erase_if(writes, [](const Use& write) { return is_plain(write.call()); });
  if (writes.size() > states_named_max) writes.resize(states_named_max);
  return writes;
}

// It neither leaves the key as it was, nor only hands on the value of another.
bool makes_value(const Use& write) {
  const Call& call = write.call();
  return write.effect->touched &&
         !(call.is("RENAME") || call.is("RENAMENX") || call.is("COPY") || call.is("MOVE"));
}

// , after SETBIT k 1 1 (line 2). A reply that depends on a deadline is about the write that set it.
std::string origin_of_setting(const Inquiry& inquiry) {
  std::vector<Use> writes = odd_writes_behind(inquiry);
  const auto last = inquiry.last_write(inquiry.wrong_keys());
  if (writes.empty() && last && last->effect->before.deadline != last->effect->after.deadline)
    writes = {*last};
  std::vector<std::string> names;
  for (const Use& write : std::views::reverse(writes)) names.push_back(inquiry.words.brief(write.origin()));
  return names.empty() ? "" : fmt::format(", after {}", fmt::join(names, " and "));
}

std::string circumstances_of(const Inquiry& inquiry) {
  if (!inquiry.is_contested()) return setting_of(inquiry) + origin_of_setting(inquiry);
  const std::vector<const Step*> racers = inquiry.racers_of(inquiry.culprit);
  const Step* nearest = std::ranges::min(
      racers, {}, [&](const Step* step) { return std::abs(step - (inquiry.steps.data() + inquiry.placed)); });
  return fmt::format(" here. It raced with {}{}, and no order of them fits all the replies",
                     inquiry.name(*nearest->write_to(inquiry.keys)), racers.size() > 1 ? " and others" : "");
}

Finding plainly_wrong(const Inquiry& inquiry, std::string_view kind) {
  Finding finding{kind,
                  {inquiry.wrong_origin()},
                  fmt::format("{}, but Redis {}{}.{}", inquiry.answer(), what_redis_does(inquiry),
                              circumstances_of(inquiry), first_difference(inquiry)),
                  {},
                  true,
                  inquiry.is_contested() || inquiry.wrong() == nullptr};
  for (const Use& write : odd_writes_behind(inquiry)) finding.show(write);
  return finding;
}

bool has_pipeline(const Outline& outline) {
  return std::ranges::any_of(std::views::iota(OperationIndex{0}, outline.size()), [&](OperationIndex index) {
    const auto previous = outline.previous(index);
    return previous && outline[*previous].return_ns >= outline[index].call_ns;
  });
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
  const std::vector<Use> odd = odd_writes_behind(inquiry);
  if (!odd.empty() && inquiry.wrong() != nullptr && is_plain(*inquiry.wrong())) {
    const auto source = std::ranges::find_if(odd, makes_value);
    finding.commands.push_back((source != odd.end() ? *source : odd.front()).origin());
  }
  const auto is_odd_write = [](const Call& call) { return call.may_write() && !is_plain(call); };
  if (inquiry.is_telling() && odd.empty() && std::ranges::none_of(inquiry.culprit.calls, is_odd_write))
    return finding;
  for (const AnomalyKind& each : anomaly_kinds()) {
    const bool possible = each.name != "pipeline-reordered" || has_pipeline(inquiry.outline);
    if (each.family == AnomalyFamily::inferred && possible) finding.not_ruled_out.push_back(each.name);
  }
  return finding;
}

}  // namespace redlin::explaining
