// A reply that is wrong in itself, with no sign of a deeper fault.
#include <ranges>

#include <fmt/format.h>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/evidence.h"
#include "checker/explain/plain_commands.h"
#include "histories/format/anomaly_kinds.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t states_named_max = 3;

// The wrong command's effects on keys.
std::vector<const KeyEffect*> wrong_effects(const ViolationContext& context) {
  std::vector<const KeyEffect*> effects;
  for (const KeyEffect& effect : context.modelled.effects) {
    if (effect.call == context.wrong_call && effect.key.database >= 0) effects.push_back(&effect);
  }
  return effects;
}

// The model words its errors in its own way, and only their codes are those of Redis.
std::string what_redis_does(const ViolationContext& context) {
  const Error* error = context.expected().as<Error>();
  if (error == nullptr) return "answers " + context.formatter.reply(context.expected());
  return "fails it with " + context.formatter.reply(Status{std::string(error->code())});
}

// Empty for a reply that is neither text nor a number.
std::pair<std::string_view, std::string> type_and_text(const Reply& reply) {
  if (const Bulk* bulk = reply.as<Bulk>()) return {"a bulk string", bulk->bytes};
  if (const Status* status = reply.as<Status>()) return {"a simple string", status->text};
  if (const Integer* integer = reply.as<Integer>()) return {"an integer", std::to_string(integer->value)};
  return {};
}

// Two replies may differ only in their quotes, or be cut short before they differ.
std::string first_difference(const ViolationContext& context) {
  const auto [got_type, got_content] = type_and_text(context.observed());
  const auto [right_type, right_content] = type_and_text(context.expected());
  if (got_type != right_type && !got_content.empty() && got_content == right_content)
    return fmt::format(" That is {} rather than {}.", got_type, right_type);
  const Bulk* got_text = context.observed().as<Bulk>();
  const Bulk* right_text = context.expected().as<Bulk>();
  if (got_text != nullptr && right_text != nullptr &&
      context.formatter.reply(*got_text) == context.formatter.reply(*right_text)) {
    const auto differing = std::ranges::mismatch(got_text->bytes, right_text->bytes).in1;
    return fmt::format(" They first differ at offset {}.", differing - got_text->bytes.begin());
  }
  const Array* got = context.observed().as<Array>();
  const Array* right = context.expected().as<Array>();
  constexpr std::size_t glance_max = 4;
  if (got == nullptr || right == nullptr || std::max(got->size(), right->size()) <= glance_max) return "";
  if (got->size() != right->size())
    return fmt::format(" That is {} elements rather than {}.", got->size(), right->size());
  const auto [ours, theirs] = std::ranges::mismatch(*got, *right, equivalent);
  if (ours == got->end() || context.wrong() == nullptr || context.wrong()->has(CommandSpec::unordered))
    return "";
  return fmt::format(" Element {} is {} rather than {}.", ours - got->begin() + 1,
                     context.formatter.reply(*ours), context.formatter.reply(*theirs));
}

// when stock holds "4" and log is absent
std::string setting_of(const ViolationContext& context) {
  std::vector<std::string> states;
  for (const KeyEffect* effect : wrong_effects(context)) {
    states.push_back(fmt::format("{} {} {}", context.formatter.key(effect->key),
                                 effect->before.value ? "holds" : "is",
                                 context.formatter.state(effect->before)));
  }
  if (states.empty() || states.size() > states_named_max) return "";
  return fmt::format(" when {}", fmt::join(states, " and "));
}

// The writes behind the wrong reply that a server may well get wrong, the latest first.
std::vector<TracedEffect> odd_writes_behind(const ViolationContext& context) {
  const QualifiedKeys keys = context.wrong_keys();
  std::vector<TracedEffect> writes;
  for (const KeyEffect& effect : std::views::reverse(context.modelled.effects)) {
    const TracedEffect queued{&context.modelled, &effect};
    const bool came_before = context.wrong() != nullptr && effect.call < context.wrong_call;
    if (came_before && queued.call().may_write() && std::ranges::count(keys, effect.key) > 0 &&
        (writes.empty() || writes.back().origin() != queued.origin()))
      writes.push_back(queued);
  }
  std::ranges::copy(writes_behind(context), std::back_inserter(writes));
  std::erase_if(writes, [](const TracedEffect& write) { return is_plain(write.call()); });
  if (writes.size() > states_named_max) writes.resize(states_named_max);
  return writes;
}

// It neither leaves the key as it was, nor only hands on the value of another.
bool makes_value(const TracedEffect& write) {
  const CommandCall& call = write.call();
  return write.effect->touched &&
         !(call.is("RENAME") || call.is("RENAMENX") || call.is("COPY") || call.is("MOVE"));
}

// , after SETBIT k 1 1 (line 2). A reply that depends on a deadline is about the write that set it.
std::string origin_of_setting(const ViolationContext& context) {
  std::vector<TracedEffect> writes = odd_writes_behind(context);
  const auto last = context.last_write(context.wrong_keys());
  if (writes.empty() && last && last->effect->before.deadline != last->effect->after.deadline)
    writes = {*last};
  std::vector<std::string> names;
  for (const TracedEffect& write : std::views::reverse(writes))
    names.push_back(context.formatter.brief(write.origin()));
  return names.empty() ? "" : fmt::format(", after {}", fmt::join(names, " and "));
}

std::string circumstances_of(const ViolationContext& context) {
  if (!context.is_contested()) return setting_of(context) + origin_of_setting(context);
  const std::vector<const TracedRequest*> racers = context.racers_of(context.culprit);
  const TracedRequest* nearest = std::ranges::min(racers, {}, [&](const TracedRequest* step) {
    return std::abs(step - (context.steps.data() + context.placed));
  });
  return fmt::format(" here. It raced with {}{}, and no order of them fits all the replies",
                     context.name(*nearest->write_to(context.keys)), racers.size() > 1 ? " and others" : "");
}

Diagnosis plainly_wrong(const ViolationContext& context, std::string_view kind) {
  Diagnosis diagnosis{kind,
                      {context.wrong_origin()},
                      fmt::format("{}, but Redis {}{}.{}", context.answer(), what_redis_does(context),
                                  circumstances_of(context), first_difference(context)),
                      {},
                      true,
                      context.is_contested() || context.wrong() == nullptr};
  for (const TracedEffect& write : odd_writes_behind(context)) diagnosis.show(write);
  return diagnosis;
}

bool has_pipeline(const ParsedHistory& parsed) {
  return std::ranges::any_of(std::views::iota(OperationIndex{0}, parsed.size()), [&](OperationIndex index) {
    const auto previous = parsed.previous(index);
    return previous && parsed[*previous].return_ns >= parsed[index].call_ns;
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

MaybeDiagnosis blame_null_shape(ViolationContext& context) {
  const AtomicRequest& culprit = context.culprit;
  for (const Reply& allowed : context.failed.allowed) {
    const Array* items = allowed.as<Array>();
    if (culprit.multi && (items == nullptr || items->size() != culprit.calls.size())) continue;
    for (std::size_t at = 0; at < culprit.calls.size() && culprit.calls[at].reply != nullptr; ++at) {
      bool otherwise_equal = true;
      const Null* null =
          misshapen_null(*culprit.calls[at].reply, culprit.multi ? (*items)[at] : allowed, otherwise_equal);
      if (null == nullptr || !otherwise_equal) continue;
      const bool is_string = *null == null_string;
      return Diagnosis{"wrong-null-shape",
                       {culprit.calls[at].origin},
                       fmt::format("{} answered with a null {} where Redis has a null {}.",
                                   context.formatter.call(culprit, at), is_string ? "string" : "array",
                                   is_string ? "array" : "string"),
                       {culprit.calls[at].origin}};
    }
  }
  return std::nullopt;
}

MaybeDiagnosis blame_type_check(ViolationContext& context) {
  const std::vector<const KeyEffect*> effects = wrong_effects(context);
  const auto held =
      std::ranges::find_if(effects, [](const KeyEffect* each) { return each->before.value.has_value(); });
  if (held == effects.end() || context.observed().is<Error>()) return std::nullopt;
  const KeyEffect& effect = **held;
  const CommandCall& call = *context.wrong();
  const bool refused =
      context.expected().is<Error>() && context.expected().as<Error>()->code() == "WRONGTYPE";
  // SETNX and its kin decline a key of another type without an error.
  const bool declined = call.spec->family == Family::string && call.may_write() && !effect.touched &&
                        !std::holds_alternative<model::String>(*effect.before.value);
  if (!refused && !declined) return std::nullopt;
  // If a concurrent write changed the key's type, the fault may be one of ordering instead.
  const bool retyped =
      std::ranges::any_of(context.racers_of(context.culprit), [&](const TracedRequest* step) {
        const auto write = step->write_to({&effect.key, 1});
        if (!write) return false;
        const auto& [before, after] = std::tie(write->effect->before.value, write->effect->after.value);
        return !before || !after || before->index() != after->index();
      });
  if (retyped) return std::nullopt;
  const bool hidden =
      context.culprit.multi && context.observed().is<Null>() && call.may_write() && is_plain(call);
  return plainly_wrong(context, hidden ? "runtime-error-mishandled" : "wrong-type-accepted");
}

Diagnosis blame_reply(ViolationContext& context) {
  const bool failed = context.observed().is<Error>();
  std::string_view kind = failed ? "unexpected-error" : "wrong-reply";
  if (context.expected().is<Error>()) kind = failed ? "wrong-error-code" : "missing-error";
  Diagnosis diagnosis = plainly_wrong(context, kind);
  // A plain command is likely right, and shows what an earlier write did wrong.
  const std::vector<TracedEffect> odd = odd_writes_behind(context);
  if (!odd.empty() && context.wrong() != nullptr && is_plain(*context.wrong())) {
    const auto source = std::ranges::find_if(odd, makes_value);
    diagnosis.commands.push_back((source != odd.end() ? *source : odd.front()).origin());
  }
  const auto is_odd_write = [](const CommandCall& call) { return call.may_write() && !is_plain(call); };
  if (context.reveals_state() && odd.empty() && std::ranges::none_of(context.culprit.calls, is_odd_write))
    return diagnosis;
  for (const AnomalyKind& each : anomaly_kinds()) {
    const bool possible = each.name != "pipeline-reordered" || has_pipeline(context.parsed);
    if (each.family == AnomalyFamily::inferred && possible) diagnosis.not_ruled_out.push_back(each.name);
  }
  return diagnosis;
}

}  // namespace redlin::explaining
