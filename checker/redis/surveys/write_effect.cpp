#include "checker/redis/surveys/write_effect.h"

#include <algorithm>
#include <initializer_list>
#include <limits>

#include "checker/redis/footprint.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin {
namespace {

using EffectKind = WriteEffect::Kind;

WriteEffect effect_of_storing(const CommandSpec& spec, Args args) {
  if (!spec.has(CommandSpec::sets_deadline)) return {EffectKind::stores};
  const auto expiries = expiry_arguments(spec, args);
  if (expiries.empty()) return {EffectKind::stores};
  const auto [amount, unit] = expiries.front();
  const auto count = parse_integer(amount).value_or(0);
  if (expiries.size() > 1 || unit.is_date || count <= 0 ||
      count > std::numeric_limits<std::uint32_t>::max() / unit.ms)
    return {EffectKind::unknown};
  return {EffectKind::stores, spec.name.ends_with("EXPIRE"), static_cast<std::uint32_t>(count * unit.ms)};
}

// The effect on each key that the command may have written.
WriteEffect effect_of_command(Args args, const Reply& reply) {
  const CommandSpec& spec = *find_command(args);
  if (spec.has(CommandSpec::reveals_deadline)) return {EffectKind::keeps};
  if (reply.is<Null>() || reply.is<Error>()) return {EffectKind::unknown};
  const auto is_any = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, spec.name) != names.end();
  };
  const auto has_word = [&](std::size_t first, std::string_view word) {
    return std::ranges::any_of(args.subspan(first), [&](auto option) { return is_word(option, word); });
  };
  const std::int64_t count = reply.is<Integer>() ? reply.as<Integer>()->value : 0;
  if (spec.name == "SET") {
    // The value that it compares with may look like an option.
    const bool compares = has_word(3, "IFEQ") || has_word(3, "IFNE");
    if (!reply.is<Status>() || (compares && has_word(3, "KEEPTTL"))) return {EffectKind::unknown};
    return has_word(3, "KEEPTTL") ? WriteEffect{EffectKind::extends} : effect_of_storing(spec, args);
  }
  if (is_any({"INCR", "INCRBY", "DECR", "DECRBY", "INCRBYFLOAT", "APPEND", "SETBIT", "HSET", "HMSET",
              "HSETNX", "HINCRBY", "HINCRBYFLOAT", "LPUSH", "RPUSH", "SADD", "ZINCRBY"}) ||
      (spec.name == "ZADD" && !has_word(2, "XX")))
    return {EffectKind::extends};
  if (is_any({"MSET", "SETEX", "PSETEX"}) || (count == 1 && is_any({"SETNX", "EXPIRE", "PEXPIRE"})))
    return effect_of_storing(spec, args);
  if (is_any({"DEL", "UNLINK"}))
    return {count == std::ssize(args) - 1 ? EffectKind::removes : EffectKind::ends};
  return {spec.name == "GETDEL" ? EffectKind::removes : EffectKind::unknown};
}

// The effect of one command and then another, in one transaction.
WriteEffect in_sequence(WriteEffect first, WriteEffect second) {
  if (second.kind == EffectKind::keeps) return first;
  if (first.kind == EffectKind::keeps) return second;
  if (second.kind != EffectKind::extends && second.kind != EffectKind::ends) return second;
  // A script between the two may find the key expired.
  if (first.kind == EffectKind::unknown || first.life_ms != 0) return {EffectKind::unknown};
  if (second.kind == EffectKind::ends) return {EffectKind::unknown};
  return first.kind == EffectKind::extends ? first : WriteEffect{EffectKind::stores};
}

bool names_a_database(const Command& command) {
  const CommandSpec* spec = find_command(command.args());
  return spec != nullptr && spec->accepts_count(command.size()) &&
         !database_arguments(*spec, command.args()).empty();
}

}  // namespace

WriteEffects write_effects(const model::Action& action, const Reply* observed, ScriptIndex& scripts) {
  const bool is_alone = action.kind == model::Action::Kind::command;
  const auto* replies = observed != nullptr ? observed->as<Array>() : nullptr;
  const KeyFootprint footprint = key_footprint(action, observed, scripts);
  const bool is_followed = !footprint.unproven_script && !is_alone && replies != nullptr &&
                           replies->size() == action.queue.size() &&
                           std::ranges::none_of(action.queue, names_a_database);
  WriteEffects effects;
  for (const auto& key : footprint.keys) {
    auto& effect = effects.emplace_back(key.key, WriteEffect()).second;
    if ((key.access < KeyAccessKind::write && !footprint.unproven_script) || is_followed) continue;
    effect = is_alone && observed != nullptr ? effect_of_command(action.command.args(), *observed)
                                             : WriteEffect{EffectKind::unknown};
  }
  const auto key_of = &WriteEffects::value_type::first;
  std::ranges::sort(effects, {}, key_of);
  for (std::size_t i = 0; is_followed && i < replies->size(); ++i) {
    for (const auto& key : key_footprint(action.queue[i], &(*replies)[i], scripts).keys) {
      if (key.access < KeyAccessKind::write) continue;
      auto& effect =
          std::ranges::lower_bound(effects, model::Key{action.database, key.key.name}, {}, key_of)->second;
      effect = in_sequence(effect, effect_of_command(action.queue[i].args(), (*replies)[i]));
    }
  }
  return effects;
}

}  // namespace redlin
