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

Tristate is_earlier(const Deadline& left, const Deadline& right) {
  if (left.unix_ms != 0 && right.unix_ms != 0)
    return may_be_less(exactly(left.unix_ms), exactly(right.unix_ms));
  return may_be_less(left.window, right.window);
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
  const auto only = parse_expire_conditions(args.subspan(3));
  if (!only) return errors::syntax;
  auto expiry = parse_expiry(context, args[2], Unit);
  if (!expiry && Unit.ms == 1000) expiry = parse_wrapping_seconds(context, args[2], Unit);
  if (!expiry) return errors::bad_expiry;
  const KeyState& key_state = context.keys.key_state(args[1]);
  if (!key_state.value) return Integer{0};

  const auto shown = context.choose.shows(like(Integer{1}));
  if (!context.choose.decide(only->allow(key_state.deadline, deadline_of(context, *expiry)), shown))
    return Integer{0};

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

// Answers with a member of `ms` in units, after adding `added_ms` to round it. Narrows `ms` to the members
// that give the answer.
std::int64_t read_rounded(Context& context, TimeWindow& ms, std::int64_t unit_ms, std::int64_t added_ms,
                          std::string_view what) {
  const auto rounded = [&](std::int64_t time) {
    return (time / unit_ms) + (((time % unit_ms) + added_ms) / unit_ms);
  };
  const std::int64_t answer =
      context.choose.number_between(rounded(ms.earliest_ms), rounded(ms.latest_ms), what);
  ms = common(ms,
              exactly((answer - 1) * unit_ms) + TimeWindow{unit_ms - added_ms, (2 * unit_ms) - 1 - added_ms});
  return answer;
}

std::int64_t read_time_left(Context& context, Deadline& deadline, std::optional<TimeWindow>& left_earlier,
                            std::int64_t unit_ms, std::int64_t added_ms) {
  TimeWindow left = deadline.window - present(context);
  if (left_earlier && clock_is_frozen(context)) left = *left_earlier;
  if (left_earlier) left.latest_ms = std::min(left.latest_ms, left_earlier->latest_ms);
  left.latest_ms = std::max<std::int64_t>(left.latest_ms, 0);
  left.earliest_ms = std::clamp<std::int64_t>(left.earliest_ms, 0, left.latest_ms);

  const std::int64_t answer = read_rounded(context, left, unit_ms, added_ms, "a time to live");
  if (context.choose.follows_recording() || context.caller == Caller::script) left_earlier = left;
  if (context.choose.follows_recording()) {
    // A key that is alive by the step's clock may be overdue by a fresh one, which reads as 0.
    const TimeWindow from = left.earliest_ms == 0 ? context.clock.later() : present(context);
    const TimeWindow narrowed = common(deadline.window, from + left);
    if (narrowed.earliest_ms <= narrowed.latest_ms) deadline.window = narrowed;
  }
  return answer;
}

template <TimeUnit Unit>
Reply time_to_live(Context& context, Args args) {
  const KeyState& key_state = context.keys.key_state(args[1]);
  if (!key_state.deadline) return Integer{key_state.value ? -1 : -2};
  Deadline deadline = *key_state.deadline;
  const std::int64_t answer = read_deadline(context, deadline, context.keys.time_left(args[1]), Unit);
  context.keys.learn_deadline(args[1], deadline);
  return Integer{answer};
}

}  // namespace

Deadline deadline_of(const Context& context, Expiry expiry) {
  if (!expiry.is_absolute) return {present(context) + exactly(expiry.ms)};
  return {exactly(expiry.ms) - context.clock.epoch(), expiry.ms};
}

// To have no deadline counts as living for ever.
Tristate ExpireConditions::allow(const std::optional<Deadline>& current, const Deadline& wanted) const {
  if (current ? nx : xx || gt) return Tristate::no;
  if (!current || (!gt && !lt)) return Tristate::yes;
  return gt ? is_earlier(*current, wanted) : is_earlier(wanted, *current);
}

std::optional<ExpireConditions> parse_expire_conditions(Args words) {
  ExpireConditions only;
  for (OptionReader options(words, 0); !options.done();) {
    if (!options.take_flag({{"NX", &only.nx}, {"XX", &only.xx}, {"GT", &only.gt}, {"LT", &only.lt}}))
      return std::nullopt;
  }
  if ((only.nx && (only.xx || only.gt || only.lt)) || (only.gt && only.lt)) return std::nullopt;
  return only;
}

std::int64_t read_deadline(Context& context, Deadline& deadline, std::optional<TimeWindow>& left_earlier,
                           TimeUnit unit, bool rounds_up) {
  const std::int64_t added_ms = rounds_up ? unit.ms - 1 : unit.ms / 2;
  if (!unit.is_date) return read_time_left(context, deadline, left_earlier, unit.ms, added_ms);
  TimeWindow unix_ms =
      deadline.unix_ms != 0 ? exactly(deadline.unix_ms) : deadline.window + context.clock.epoch();
  const std::int64_t answer =
      read_rounded(context, unix_ms, unit.ms, added_ms, "the Unix time of a deadline");
  if (unit.ms == 1 && context.choose.follows_recording()) deadline.unix_ms = answer;
  return answer;
}

std::optional<Expiry> parse_expiry(Context& context, std::string_view text, TimeUnit unit) {
  const auto amount = parse_integer(text);
  Expiry expiry{.is_absolute = unit.is_date};
  if (!amount || __builtin_mul_overflow(*amount, unit.ms, &expiry.ms)) return std::nullopt;
  if (expiry.is_absolute || expiry.ms < forever_ms / 2) return expiry;
  const TimeWindow unix_now = context.clock.now() + context.clock.epoch();
  if (context.clock.is_less(exactly(forever_ms - expiry.ms), unix_now)) return std::nullopt;
  return expiry;
}

std::optional<Expiry> parse_positive_expiry(Context& context, std::string_view text, TimeUnit unit) {
  const auto expiry = parse_expiry(context, text, unit);
  return expiry && expiry->ms > 0 ? expiry : std::nullopt;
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
      {"TTL", time_to_live<time_unit::seconds>},
      {"PTTL", time_to_live<time_unit::milliseconds>},
      {"EXPIRETIME", time_to_live<time_unit::unix_seconds>},
      {"PEXPIRETIME", time_to_live<time_unit::unix_milliseconds>},
  };
}

}  // namespace redlin::model
