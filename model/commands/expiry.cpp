#include "model/commands/expiry.h"

#include <algorithm>
#include <limits>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

constexpr std::int64_t forever_ms = std::numeric_limits<std::int64_t>::max();

bool clock_is_frozen(const Context& context) { return context.dialect.clock_frozen_in_exec == Tristate::yes; }

// Before Redis 7.2, the commands that count from the present each read the clock afresh.
TimeWindow present(const Context& context) {
  return clock_is_frozen(context) ? context.clock.now() : context.clock.later();
}

Deadline deadline_of(const Context& context, Expiry expiry) {
  if (!expiry.is_absolute) return {present(context) + exactly(expiry.ms)};
  return {exactly(expiry.ms) - context.clock.epoch(), expiry.ms};
}

bool is_earlier(Context& context, const Deadline& left, const Deadline& right) {
  if (left.unix_ms != 0 && right.unix_ms != 0) return left.unix_ms < right.unix_ms;
  return context.clock.is_less(left.window, right.window);
}

struct ExpireConditions {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;
};

std::optional<ExpireConditions> parse_expire_conditions(Args args) {
  ExpireConditions only;
  for (OptionReader options(args, 3); !options.done();) {
    if (!options.take_flag({{"NX", &only.nx}, {"XX", &only.xx}, {"GT", &only.gt}, {"LT", &only.lt}}))
      return std::nullopt;
  }
  if ((only.nx && (only.xx || only.gt || only.lt)) || (only.gt && only.lt)) return std::nullopt;
  return only;
}

// Before Redis 7.2, EXPIRE reads the clock a second time to see whether the deadline has passed, and a stall
// between the two removes the key. A later step cannot tell that from an expiry, but the same one can.
bool stalls_past(Context& context, Expiry expiry) {
  if (clock_is_frozen(context) || context.caller == Caller::client || expiry.is_absolute) return false;
  const TimeWindow later = context.clock.later();
  return later.latest_ms - later.earliest_ms >= expiry.ms && context.choices.pick(2) == 1;
}

std::optional<Expiry> parse_wrapping_seconds(Context& context, std::string_view text, TimeUnit unit) {
  const auto seconds = parse_integer(text);
  std::int64_t ms = 0;
  if (!seconds || !__builtin_mul_overflow(*seconds, 1000, &ms) || !context.holds(quirk::expire_wraps))
    return std::nullopt;
  const TimeWindow when =
      exactly(ms) + (unit.is_date ? TimeWindow{} : context.clock.now() + context.clock.epoch());
  if (*seconds < 0 ? ms > 0 : when.latest_ms < 0) return std::nullopt;
  return Expiry{ms, unit.is_date};
}

template <TimeUnit Unit>
Reply expire(Context& context, Args args) {
  const auto only = parse_expire_conditions(args);
  if (!only) return errors::syntax;
  auto expiry = parse_expiry(context, args[2], Unit);
  if (!expiry && Unit.ms == 1000) expiry = parse_wrapping_seconds(context, args[2], Unit);
  if (!expiry) return errors::bad_expiry;
  const KeyState& key_state = context.keys.key_state(args[1]);
  if (!key_state.value) return Integer{0};

  // A key without a deadline counts as one that lives for ever.
  const Deadline wanted = deadline_of(context, *expiry);
  if (key_state.deadline ? only->nx : only->xx || only->gt) return Integer{0};
  if (key_state.deadline && only->gt && !is_earlier(context, *key_state.deadline, wanted)) return Integer{0};
  if (key_state.deadline && only->lt && !is_earlier(context, wanted, *key_state.deadline)) return Integer{0};

  if (is_due(context, *expiry) || stalls_past(context, *expiry)) {
    context.keys.erase(args[1]);
  } else {
    set_expiring(context, args[1], *key_state.value, *expiry);
  }
  return Integer{1};
}

Reply persist(Context& context, Args args) {
  const KeyState& key_state = context.keys.key_state(args[1]);
  if (!key_state.value || !key_state.deadline) return Integer{0};
  context.keys.replace(args[1], *key_state.value);
  return Integer{1};
}

// Answers with a member of `ms`, rounded to the unit, and narrows `ms` to the members that round to it.
template <std::int64_t UnitMs>
std::int64_t read_rounded(Context& context, TimeWindow& ms, std::string_view what) {
  const TimeWindow shifted = ms + exactly(UnitMs / 2);
  const std::int64_t answer =
      context.choose.number_between(shifted.earliest_ms / UnitMs, shifted.latest_ms / UnitMs, what);
  ms = common(ms, exactly(answer * UnitMs) + TimeWindow{-(UnitMs / 2), (UnitMs - 1) / 2});
  return answer;
}

template <std::int64_t UnitMs>
Reply time_to_live(Context& context, Args args) {
  const KeyState& key_state = context.keys.key_state(args[1]);
  if (!key_state.deadline) return Integer{key_state.value ? -1 : -2};
  Deadline deadline = *key_state.deadline;
  TimeWindow left = deadline.window - present(context);
  auto& left_earlier = context.keys.time_left(args[1]);
  if (left_earlier && clock_is_frozen(context)) left = *left_earlier;
  if (left_earlier) left.latest_ms = std::min(left.latest_ms, left_earlier->latest_ms);
  left.latest_ms = std::max<std::int64_t>(left.latest_ms, 0);
  left.earliest_ms = std::clamp<std::int64_t>(left.earliest_ms, 0, left.latest_ms);

  const std::int64_t answer = read_rounded<UnitMs>(context, left, "a time to live");
  if (context.choose.follows_recording() || context.caller == Caller::script) left_earlier = left;
  if (context.choose.follows_recording()) {
    // A key that is alive by the step's clock may be overdue by a fresh one, which reads as 0.
    const TimeWindow from = left.earliest_ms == 0 ? context.clock.later() : present(context);
    const TimeWindow narrowed = common(deadline.window, from + left);
    if (narrowed.earliest_ms <= narrowed.latest_ms) deadline.window = narrowed;
    context.keys.learn_deadline(args[1], deadline);
  }
  return Integer{answer};
}

template <std::int64_t UnitMs>
Reply expire_time(Context& context, Args args) {
  const KeyState& key_state = context.keys.key_state(args[1]);
  if (!key_state.deadline) return Integer{key_state.value ? -1 : -2};
  const Deadline deadline = *key_state.deadline;
  TimeWindow unix_ms =
      deadline.unix_ms != 0 ? exactly(deadline.unix_ms) : deadline.window + context.clock.epoch();
  const std::int64_t answer = read_rounded<UnitMs>(context, unix_ms, "the Unix time of a deadline");
  if (UnitMs == 1 && context.choose.follows_recording())
    context.keys.learn_deadline(args[1], {deadline.window, answer});
  return Integer{answer};
}

}  // namespace

std::optional<Expiry> parse_expiry(Context& context, std::string_view text, TimeUnit unit) {
  const auto amount = parse_integer(text);
  Expiry expiry{.is_absolute = unit.is_date};
  if (!amount || __builtin_mul_overflow(*amount, unit.ms, &expiry.ms)) return std::nullopt;
  if (expiry.is_absolute || expiry.ms < forever_ms / 2) return expiry;
  const TimeWindow unix_now = context.clock.now() + context.clock.epoch();
  if (context.clock.is_less(exactly(forever_ms - expiry.ms), unix_now)) return std::nullopt;
  return expiry;
}

bool is_due(Context& context, Expiry expiry) {
  if (!expiry.is_absolute) return expiry.ms <= 0;
  return !context.clock.is_less(present(context), deadline_of(context, expiry).window);
}

void set_expiring(Context& context, std::string_view name, Value value, Expiry expiry) {
  context.keys.replace(name, std::move(value), deadline_of(context, expiry));
  if (!expiry.is_absolute) context.keys.time_left(name) = exactly(expiry.ms);
}

Definitions expiry_commands() {
  return {
      {"EXPIRE", expire<time_unit::seconds>},
      {"PEXPIRE", expire<time_unit::milliseconds>},
      {"EXPIREAT", expire<time_unit::unix_seconds>},
      {"PEXPIREAT", expire<time_unit::unix_milliseconds>},
      {"PERSIST", persist},
      {"TTL", time_to_live<1000>},
      {"PTTL", time_to_live<1>},
      {"EXPIRETIME", expire_time<1000>},
      {"PEXPIRETIME", expire_time<1>},
  };
}

}  // namespace redlin::model
