// A key that expired late, early, or in the middle of a transaction.
#include <fmt/core.h>

#include "checker/explain/classifiers/classifiers.h"

namespace redlin::explaining {
namespace {

// A key that is gone with longer than this left was more likely lost than expired.
constexpr double early_ms_max = 1000;

double milliseconds_of(std::int64_t time_ns) { return static_cast<double>(time_ns) / 1e6; }

MaybeDiagnosis expiry_inside(const ViolationContext& context) {
  const AtomicRequest& request = context.culprit;
  const auto falls_within = [&](const model::KeyState& key_state) {
    return key_state.deadline &&
           key_state.deadline->window.earliest_ms <= request.return_ns / 1'000'000 + 1 &&
           key_state.deadline->window.latest_ms + 1 >= request.call_ns / 1'000'000;
  };
  const auto expiring = std::ranges::find_if(context.modelled.effects, [&](const KeyEffect& effect) {
    return falls_within(effect.before) || falls_within(effect.after) ||
           std::ranges::any_of(effect.passed, falls_within);
  });
  if (!(request.multi || request.runs_script()) || expiring == context.modelled.effects.end())
    return std::nullopt;
  const auto expire_midway = [&](const QualifiedKey&, const model::KeyState& present, bool first_read,
                                 model::Choices& choices) {
    return !first_read && falls_within(present) && choices.pick(2) == 1 ? std::optional(model::KeyState{})
                                                                        : std::nullopt;
  };
  if (!context.tracer.attempt(request, expire_midway).fits) return std::nullopt;
  // The reply of a long transaction is cut short, perhaps before the change.
  const auto change =
      std::ranges::adjacent_find(request.calls, [](const CommandCall& one, const CommandCall& next) {
        return one.command == next.command && !one.may_write() && one.reply != nullptr &&
               *one.reply != *next.reply;
      });
  const Formatter& formatter = context.formatter;
  const bool changed = change != request.calls.end();
  std::vector<OperationIndex> evidence;
  if (changed) evidence = {change[0].origin, change[1].origin};
  if (const auto write = context.last_write({&expiring->key, 1})) evidence.push_back(write->origin());
  return Diagnosis{"expiry-inside-transaction",
                   {request.index},
                   context.say("{} answered {}, as if {} had expired in the middle of the {}.",
                               formatter.call(request, change - request.calls.begin()),
                               changed ? formatter.reply(*change[0].reply) + " and then " +
                                             formatter.reply(*change[1].reply)
                                       : formatter.reply(*context.parsed[request.index].reply),
                               expiring->key, request.multi ? "transaction" : "script"),
                   evidence};
}

// What a key that should have expired would hold if it had not.
struct UnexpiredKey {
  model::KeyState key_state;
  std::string when;  // Its time to live ran out.
};

std::optional<UnexpiredKey> unexpired_key_of(const ViolationContext& context, const TracedEffect& write) {
  const KeyEffect& effect = *write.effect;
  if (!effect.after.value) {
    const CommandCall& call = write.call();
    const bool expires = call.has(CommandSpec::sets_deadline) && !call.has(CommandSpec::overwrites);
    if (!expires && !call.is("SET")) return std::nullopt;
    return UnexpiredKey{{.value = expires ? effect.before.value : model::String(call.command[2])}, "at once"};
  }
  if (!effect.after.deadline) return std::nullopt;
  const auto [earliest_ms, latest_ms] = effect.after.deadline->window;
  const double late_ms = milliseconds_of(context.culprit.call_ns) - static_cast<double>(latest_ms + 1);
  if (late_ms <= 0 && context.tracer.at(effect.key).value) return std::nullopt;
  constexpr std::int64_t year_ms = std::int64_t{365} * 24 * 3600 * 1000;
  return UnexpiredKey{
      {.value = effect.after.value, .deadline = model::Deadline{{earliest_ms, latest_ms + year_ms}}},
      late_ms > 0 ? fmt::format("at least {} before it was sent", show_duration(late_ms))
                  : "already, as an earlier reply showed"};
}

MaybeDiagnosis served_late(const ViolationContext& context) {
  KeyVersions unexpired_keys;
  MaybeDiagnosis diagnosis;
  for (const QualifiedKey& key : context.keys) {
    const auto write = context.last_write({&key, 1});
    const auto unexpired = write ? unexpired_key_of(context, *write) : std::nullopt;
    if (!unexpired) continue;
    unexpired_keys[key] = unexpired->key_state;
    // A deadline in the past should remove the key at once, so then the write is blamed and not the read.
    diagnosis = {"expired-key-served",
                 {write->effect->after.value ? context.wrong_origin() : write->origin()},
                 context.say("{}, but the time to live that {} had after {} had run out {}.",
                             context.answer(), key, *write, unexpired->when),
                 {write->origin()}};
    if (context.fits({{key, unexpired->key_state}})) return diagnosis;
  }
  return unexpired_keys.size() > 1 && context.fits(unexpired_keys) ? diagnosis : std::nullopt;
}

MaybeDiagnosis expired_early(const ViolationContext& context) {
  if (!context.reveals_state() || context.nearest_racer(context.keys) ||
      !context.parsed.history().events.empty())
    return std::nullopt;
  for (const QualifiedKey& key : context.keys) {
    const auto write = context.last_write({&key, 1});
    if (!write || !write->effect->after.deadline) continue;
    const double early_ms = static_cast<double>(write->effect->after.deadline->window.earliest_ms) -
                            milliseconds_of(context.culprit.return_ns);
    if (early_ms <= 0 || early_ms >= early_ms_max || !context.fits({{key, {}}})) continue;
    return Diagnosis{
        "key-expired-early",
        {},
        context.say("{}, as if the key were gone, but its time to live after {} had at least {} left.",
                    context.answer(), *write, show_duration(early_ms)),
        {write->origin()}};
  }
  return std::nullopt;
}

}  // namespace

MaybeDiagnosis blame_expiry(ViolationContext& context) {
  if (!context.parsed[context.culprit.index].reply) return std::nullopt;
  const bool may_commit = std::ranges::any_of(context.failed.allowed, &Reply::is<Array>);
  if (context.culprit.multi && !may_commit) return std::nullopt;
  if (auto diagnosis = expiry_inside(context)) return diagnosis;
  if (context.wrong() == nullptr) return std::nullopt;
  if (auto diagnosis = served_late(context)) return diagnosis;
  return expired_early(context);
}

}  // namespace redlin::explaining
