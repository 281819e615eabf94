// Setting and reading deadlines.
#include "impl/commands/arguments.h"
#include "impl/commands/call.h"

namespace redlin::impl {
namespace {

std::optional<ExpireFlags> expire_conditions(const HandlerCall& call) {
  ExpireFlags conditions;
  for (const std::string_view word : call.args.subspan(3)) {
    if (!conditions.add(word)) return call.fail("ERR Unsupported option " + excerpt(word));
  }
  if (conditions.nx && (conditions.xx || conditions.gt || conditions.lt)) {
    return call.fail("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (conditions.gt && conditions.lt)
    return call.fail("ERR GT and LT options at the same time are not compatible");
  return conditions;
}

void expire(const HandlerCall& call) {
  const auto conditions = expire_conditions(call);
  const auto deadline_ms =
      conditions ? deadline_argument(call, 2, call.spec.arguments.unit, integer_min) : std::nullopt;
  if (!deadline_ms) return;
  KeyHandle key = call.keys.open(call.args[1]);
  if (!key.exists() || !conditions->allow(key.deadline_ms(), *deadline_ms)) return call.out.boolean(false);
  *deadline_ms <= call.keys.now_ms() ? key.erase() : key.set_deadline(deadline_ms);
  key.exists() ? key.alert_watchers() : key.changed();
  call.out.boolean(true);
}

void persist_key(const HandlerCall& call) {
  KeyHandle key = call.keys.open(call.args[1]);
  const bool had_deadline = key.deadline_ms().has_value();
  if (had_deadline) key.set_deadline(std::nullopt);
  had_deadline ? key.alert_watchers() : key.changed_if(false);
  call.out.boolean(had_deadline);
}

void time_to_live(const HandlerCall& call) {
  const KeyHandle key = call.keys.open(call.args[1]);
  const auto deadline_ms = key.deadline_ms();
  if (!deadline_ms) return call.out.integer(key.exists() ? -1 : -2);
  const TimeUnit unit = call.spec.arguments.unit;
  const std::int64_t left_ms = *deadline_ms - (unit.is_date ? 0 : call.keys.now_ms());
  const bool rounds_up = left_ms % unit.ms * 2 >= unit.ms;
  call.out.integer((left_ms / unit.ms) + (rounds_up ? 1 : 0));
}

}  // namespace

Bindings expiry_commands() {
  return {
      {"EXPIRE", expire},     {"PEXPIRE", expire},          {"EXPIREAT", expire},
      {"PEXPIREAT", expire},  {"PERSIST", persist_key},     {"TTL", time_to_live},
      {"PTTL", time_to_live}, {"EXPIRETIME", time_to_live}, {"PEXPIRETIME", time_to_live},
  };
}

}  // namespace redlin::impl
