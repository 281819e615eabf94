// Setting and reading deadlines.
#include <array>
#include <string>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"

namespace redlin::impl {
namespace {

struct ExpireFlags {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;

  // No deadline counts as an infinitely late one.
  [[nodiscard]] bool allow(std::optional<std::int64_t> present_ms, std::int64_t wanted_ms) const {
    if (!present_ms) return !xx && !gt;
    return !nx && (!gt || wanted_ms > *present_ms) && (!lt || wanted_ms < *present_ms);
  }
};

std::optional<ExpireFlags> expire_conditions(const HandlerCall& call) {
  ExpireFlags conditions;
  for (const std::string_view word : call.args.subspan(3)) {
    if (is_word(word, "NX")) {
      conditions.nx = true;
    } else if (is_word(word, "XX")) {
      conditions.xx = true;
    } else if (is_word(word, "GT")) {
      conditions.gt = true;
    } else if (is_word(word, "LT")) {
      conditions.lt = true;
    } else {
      return call.fail("ERR Unsupported option " + excerpt(word));
    }
  }
  if (conditions.nx && (conditions.xx || conditions.gt || conditions.lt)) {
    return call.fail("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (conditions.gt && conditions.lt)
    return call.fail("ERR GT and LT options at the same time are not compatible");
  return conditions;
}

template <TimeScale unit, TimeOrigin origin>
void expire(const HandlerCall& call) {
  const auto conditions = expire_conditions(call);
  const auto deadline_ms = conditions ? deadline_argument(call, 2, unit, origin, integer_min) : std::nullopt;
  if (!deadline_ms) return;
  KeyHandle key = call.keys.open(call.args[1]);
  if (!key.exists() || !conditions->allow(key.deadline_ms(), *deadline_ms)) return call.out.boolean(false);
  *deadline_ms <= call.keys.now_ms() ? key.erase() : key.set_deadline(deadline_ms);
  key.changed();
  call.out.boolean(true);
}

void persist_key(const HandlerCall& call) {
  KeyHandle key = call.keys.open(call.args[1]);
  const bool had_deadline = key.deadline_ms().has_value();
  if (had_deadline) key.set_deadline(std::nullopt);
  key.changed_if(had_deadline);
  call.out.boolean(had_deadline);
}

template <TimeScale unit, TimeOrigin origin>
void time_to_live(const HandlerCall& call) {
  const KeyHandle key = call.keys.open(call.args[1]);
  const auto deadline_ms = key.deadline_ms();
  if (!deadline_ms) return call.out.integer(key.exists() ? -1 : -2);
  const std::int64_t left_ms = *deadline_ms - (origin == TimeOrigin::now ? call.keys.now_ms() : 0);
  constexpr auto unit_ms = static_cast<std::int64_t>(unit);
  const bool rounds_up = left_ms % unit_ms * 2 >= unit_ms;
  call.out.integer((left_ms / unit_ms) + (rounds_up ? 1 : 0));
}

}  // namespace

Bindings expiry_commands() {
  static constexpr auto bindings = std::to_array<Binding>({
      {"EXPIRE", expire<TimeScale::seconds, TimeOrigin::now>},
      {"PEXPIRE", expire<TimeScale::milliseconds, TimeOrigin::now>},
      {"EXPIREAT", expire<TimeScale::seconds, TimeOrigin::epoch>},
      {"PEXPIREAT", expire<TimeScale::milliseconds, TimeOrigin::epoch>},
      {"PERSIST", persist_key},
      {"TTL", time_to_live<TimeScale::seconds, TimeOrigin::now>},
      {"PTTL", time_to_live<TimeScale::milliseconds, TimeOrigin::now>},
      {"EXPIRETIME", time_to_live<TimeScale::seconds, TimeOrigin::epoch>},
      {"PEXPIRETIME", time_to_live<TimeScale::milliseconds, TimeOrigin::epoch>},
  });
  return bindings;
}

}  // namespace redlin::impl
