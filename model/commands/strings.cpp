#include <algorithm>
#include <limits>

#include "model/commands/common.h"
#include "model/commands/comparisons.h"

namespace redlin::model {
namespace {

Reply get(Context& context, Args args) {
  const auto string = context.keys.find<String>(args[1]);
  if (string.wrong_type) return errors::wrong_type;
  return string.exists ? Reply(Bulk{string->bytes()}) : null_string;
}

// Whether the dialect takes this mix of options for SET.
bool is_valid_for_set(Context& context, const GivenOptions& given) {
  if (given.mixes({"NX", "XX"}) || given.mixes({"IFEQ", "IFNE", "IFDEQ", "IFDNE"})) return false;
  if (given.has("NX") && given.has("GET") && !context.holds(context.dialect.has_redis_7_options))
    return false;
  const GivenOption* comparison = given.last_of({"IFEQ", "IFNE", "IFDEQ", "IFDNE"});
  if (comparison == nullptr) return true;
  const GivenOption* condition = given.first_of({"NX", "XX"});
  if (condition == nullptr && comparison == given.first_of({"IFEQ"}))
    return context.holds(quirk::set_takes_ifeq);
  return (condition == nullptr || condition > comparison) && context.holds(quirk::set_takes_all_comparisons);
}

// The reply of a SET that its conditions stop, where `refused` is the usual one.
std::optional<Reply> refusal_of_set(Context& context, std::string_view name, const GivenOptions& given,
                                    const Reply& refused) {
  const GivenOption* comparison = given.last_of({"IFEQ", "IFNE", "IFDEQ", "IFDNE"});
  const bool needs_key = given.last_of({"XX", "IFEQ", "IFDEQ"}) != nullptr;
  if (comparison == nullptr && !needs_key && !given.has("NX")) return std::nullopt;
  const bool exists = context.keys.exists(name);
  if (exists ? given.has("NX") : needs_key) return refused;
  if (comparison == nullptr || !exists) return std::nullopt;
  const auto string = context.keys.find<String>(name);
  if (string.wrong_type) return errors::wrong_type;
  const auto holds = compares(*comparison, *string);
  if (!holds) return errors::syntax;
  return *holds ? std::nullopt : std::optional(refused);
}

// Trips WATCH even if the value is the same.
void set_lasting(Context& context, std::string_view name, std::string_view value, bool keeps_deadline) {
  if (keeps_deadline && context.keys.exists(name)) {
    context.keys.update(name, String(value));
  } else {
    context.keys.replace(name, String(value));
  }
}

void set_with_expiry(Context& context, std::string_view name, std::string_view value, Expiry expiry) {
  if (!is_due(context, expiry)) {
    set_expiring(context, name, String(value), expiry);
  } else if (context.holds(quirk::dead_set_touches)) {
    context.keys.replace_by_dead(name);
  } else {
    context.keys.erase(name);
  }
}

Reply set(Context& context, Args args) {
  const auto given = GivenOptions::parse(args.subspan(3), {"NX", "XX", "GET", "KEEPTTL"},
                                         {"IFEQ", "IFNE", "IFDEQ", "IFDNE"});
  if (!given || !is_valid_for_set(context, *given)) return errors::syntax;
  const auto expiry = given->expiry(context, parse_positive_expiry);
  if (given->has_expiry() && !expiry) return errors::bad_expiry;
  Reply reply = given->has("GET") ? get(context, args) : ok();
  if (reply.is<Error>()) return reply;
  if (auto refusal = refusal_of_set(context, args[1], *given, given->has("GET") ? reply : null_string))
    return *refusal;

  if (expiry) {
    set_with_expiry(context, args[1], args[2], *expiry);
  } else {
    set_lasting(context, args[1], args[2], given->has("KEEPTTL"));
  }
  return reply;
}

Reply setnx(Context& context, Args args) {
  if (context.keys.exists(args[1])) return Integer{0};
  context.keys.replace(args[1], String(args[2]));
  return Integer{1};
}

template <TimeUnit Unit>
Reply setex(Context& context, Args args) {
  const auto expiry = parse_positive_expiry(context, args[2], Unit);
  if (!expiry) return errors::bad_expiry;
  set_expiring(context, args[1], String(args[3]), *expiry);
  return ok();
}

Reply getset(Context& context, Args args) {
  Reply old = get(context, args);
  if (!old.is<Error>()) context.keys.replace(args[1], String(args[2]));
  return old;
}

Reply getdel(Context& context, Args args) {
  Reply old = get(context, args);
  if (old.is<Bulk>()) context.keys.erase(args[1]);
  return old;
}

Reply getex(Context& context, Args args) {
  const auto given = GivenOptions::parse(args.subspan(2), {"PERSIST"});
  if (!given) return errors::syntax;
  const auto expiry = given->expiry(context, parse_positive_expiry);
  Reply value = get(context, args);
  if (given->has_expiry() && !expiry &&
      (value.is<Bulk>() || context.holds(quirk::getex_checks_expiry_first))) {
    return errors::bad_expiry;
  }
  const auto* string = value.as<Bulk>();
  if (string == nullptr) return value;

  if (expiry && is_due(context, *expiry)) {
    context.keys.erase(args[1]);
  } else if (expiry) {
    set_expiring(context, args[1], String(string->bytes), *expiry);
  } else if (given->has("PERSIST") && context.keys.key_state(args[1]).deadline) {
    context.keys.replace(args[1], String(string->bytes));
  }
  return value;
}

Reply mget(Context& context, Args args) {
  Array values;
  values.reserve(args.size() - 1);
  for (const std::string_view name : args.subspan(1)) {
    const auto string = context.keys.find<String>(name);
    values.push_back(context.memory.held(string.exists ? Reply(Bulk{string->bytes()}) : null_string));
  }
  return values;
}

Reply mset(Context& context, Args args) {
  if (args.size() % 2 == 0) return errors::wrong_count;
  for (std::size_t i = 1; i < args.size(); i += 2) context.keys.replace(args[i], String(args[i + 1]));
  return ok();
}

Reply msetnx(Context& context, Args args) {
  if (args.size() % 2 == 0) return errors::wrong_count;
  for (std::size_t i = 1; i < args.size(); i += 2) {
    if (context.keys.exists(args[i])) return Integer{0};
  }
  mset(context, args);
  return Integer{1};
}

Reply msetex(Context& context, Args args) {
  const auto count = parse_count(args[1], 1);
  if (!count || *count > (args.size() - 2) / 2) return errors::syntax;
  const Args pairs = args.subspan(2, 2 * *count);
  const auto given = GivenOptions::parse(args.subspan(2 + pairs.size()), {"NX", "XX", "KEEPTTL"});
  if (!given || given->mixes({"NX", "XX"})) return errors::syntax;
  const auto expiry = given->expiry(context, parse_positive_expiry);
  if (given->has_expiry() && !expiry) return errors::bad_expiry;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (auto refusal = refusal_of_set(context, pairs[i], *given, Integer{0})) return *refusal;
  }

  const bool is_dead = expiry && is_due(context, *expiry);
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (is_dead) {
      context.keys.replace_by_dead(pairs[i]);
    } else if (expiry) {
      set_expiring(context, pairs[i], String(pairs[i + 1]), *expiry);
    } else {
      set_lasting(context, pairs[i], pairs[i + 1], given->has("KEEPTTL"));
    }
  }
  return Integer{1};
}

// APPEND and SETRANGE, which trip WATCH even if they change nothing.
Reply write_at(Context& context, std::string_view name, String string, std::size_t offset,
               std::string_view bytes) {
  const std::size_t end = offset + bytes.size();
  if (exceeds_string_limit(context, end, errors::string_limit_phrase)) return errors::too_long;
  grow_to(context, string, end);
  string.write(offset, bytes);
  const std::size_t size = string.size();
  context.keys.update(name, std::move(string));
  return count_reply(size);
}

Reply append(Context& context, Args args) {
  const auto string = context.keys.find<String>(args[1]);
  if (string.wrong_type) return errors::wrong_type;
  return write_at(context, args[1], *string, string->size(), args[2]);
}

Reply getrange(Context& context, Args args) {
  const auto start = parse_integer(args[2]);
  const auto stop = parse_integer(args[3]);
  if (!start || !stop) return errors::not_an_integer;
  const auto string = context.keys.find<String>(args[1]);
  if (string.wrong_type) return errors::wrong_type;
  if (*start < 0 && *start > *stop) return Bulk{};
  const IndexSpan span = byte_span(*start, *stop, string->size());
  return Bulk{string->slice(span.begin, span.end)};
}

Reply setrange(Context& context, Args args) {
  const auto offset = parse_count(args[2]);
  if (!offset) return errors::not_an_integer;
  const auto string = context.keys.find<String>(args[1]);
  if (string.wrong_type) return errors::wrong_type;
  if (args[3].empty()) return count_reply(string->size());
  return write_at(context, args[1], *string, *offset, args[3]);
}

Reply add_to_string(Context& context, std::string_view name, std::int64_t delta) {
  const auto string = context.keys.find<String>(name);
  if (string.wrong_type) return errors::wrong_type;
  const auto before = string.exists ? parse_integer(string->bytes()) : 0;
  if (!before) return errors::not_an_integer;
  const auto after = checked_add(*before, delta);
  if (!after) return errors::overflow;
  context.keys.update(name, String(std::to_string(*after)));  // Adding 0 trips WATCH too.
  return Integer{*after};
}

Reply incr(Context& context, Args args) { return add_to_string(context, args[1], 1); }
Reply decr(Context& context, Args args) { return add_to_string(context, args[1], -1); }

Reply incrby(Context& context, Args args) {
  const auto delta = parse_integer(args[2]);
  return delta ? add_to_string(context, args[1], *delta) : errors::not_an_integer;
}

Reply decrby(Context& context, Args args) {
  const auto delta = parse_integer(args[2]);
  if (!delta) return errors::not_an_integer;
  if (*delta == std::numeric_limits<std::int64_t>::min()) return errors::overflow;
  return add_to_string(context, args[1], -*delta);
}

Reply incrbyfloat(Context& context, Args args) {
  const auto string = context.keys.find<String>(args[1]);
  if (string.wrong_type) return errors::wrong_type;
  const auto before = string.exists ? parse_long_double(string->bytes()) : 0;
  const auto delta = parse_long_double(args[2]);
  if (!before || !delta) return errors::not_a_float;
  const auto after = float_sum(context, *before, *delta);
  if (!after) return errors::not_finite;
  context.keys.update(args[1], String(*after));
  return Bulk{*after};
}

}  // namespace

Definitions string_commands() {
  return {
      {"GET", get},
      {"SET", set},
      {"SETNX", setnx},
      {"SETEX", setex<time_unit::seconds>},
      {"PSETEX", setex<time_unit::milliseconds>},
      {"GETSET", getset},
      {"GETDEL", getdel},
      {"GETEX", getex},
      {"MGET", mget},
      {"MSET", mset},
      {"MSETNX", msetnx},
      {"MSETEX", msetex},
      {"APPEND", append},
      {"STRLEN", size_of<String>},
      {"GETRANGE", getrange},
      {"SUBSTR", getrange},
      {"SETRANGE", setrange},
      {"INCR", incr},
      {"DECR", decr},
      {"INCRBY", incrby},
      {"DECRBY", decrby},
      {"INCRBYFLOAT", incrbyfloat},
  };
}

}  // namespace redlin::model
