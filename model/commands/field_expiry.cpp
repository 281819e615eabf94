// The commands that name their fields after the word FIELDS: HEXPIRE and HTTL with their like, HPERSIST,
// HGETDEL, HGETEX and HSETEX.
#include <algorithm>
#include <vector>

#include "model/commands/fields.h"
#include "model/commands/given_options.h"
#include "protocol/command_arguments.h"

namespace redlin::model {
namespace {

// What HEXPIRE, HTTL and HPERSIST answer for one field.
namespace field_reply {
constexpr Integer missing{-2};
constexpr Integer has_no_deadline{-1};
constexpr Integer refused{0};
constexpr Integer changed{1};
constexpr Integer removed{2};
}  // namespace field_reply

struct FieldArguments {
  std::vector<std::string_view> options;
  Args fields;  // Each is followed by its value, in HSETEX.
};

// For "options FIELDS count fields", where each field takes `width` arguments.
std::optional<FieldArguments> split_at_fields(Context& context, Args rest, std::size_t width = 1) {
  const Args fields = listed_fields(rest, width);
  if (fields.empty()) return std::nullopt;
  FieldArguments given{{rest.data(), fields.data() - 2}, fields};
  const Args trailing(fields.data() + fields.size(), rest.data() + rest.size());
  if (!trailing.empty() && !context.holds(quirk::options_may_follow_fields)) return std::nullopt;
  given.options.insert(given.options.end(), trailing.begin(), trailing.end());
  return given;
}

// For the commands that take no options.
bool lists_fields(Context& context, Args args) {
  return parse_count(args[3]) == args.size() - 4 &&
         (is_word(args[2], "FIELDS") || context.holds(quirk::skips_the_word_fields));
}

// The error for wrong arguments, unless the key's type is checked before them.
Reply refuse_arguments(Context& context, std::string_view key) {
  const bool type_is_first = !context.holds(quirk::field_arguments_checked_first);
  return type_is_first && context.keys.find<Hash>(key).wrong_type ? errors::wrong_type : errors::syntax;
}

// Gives `answer(field)` for each field in turn.
template <class Answer>
Reply for_each_field(Context& context, std::string_view key, Args fields, Answer answer) {
  if (context.keys.find<Hash>(key).wrong_type) return errors::wrong_type;
  return context.choose.each_element(fields.size(),
                                     [&](std::size_t i) -> Reply { return answer(fields[i]); });
}

std::optional<bool> shows_field(const Context& context) {
  return context.choose.shows([](const Reply& reply) { return reply != Reply(field_reply::missing); });
}

std::optional<Expiry> parse_field_expiry(Context& context, std::string_view text, TimeUnit unit) {
  const auto expiry = parse_expiry(context, text, unit);
  if (!expiry || expiry->ms < 0) return std::nullopt;
  constexpr std::int64_t unix_ms_max = (std::int64_t{1} << 46U) - 1;
  const TimeWindow unix_ms =
      exactly(expiry->ms) +
      (expiry->is_absolute ? TimeWindow{} : context.clock.now() + context.clock.epoch());
  const bool is_too_late = context.clock.is_less(exactly(unix_ms_max), unix_ms) &&
                           context.holds(quirk::field_deadlines_have_46_bits);
  return is_too_late ? std::nullopt : expiry;
}

// Gives a field of `fields`, which is to be stored at `key`, an expiry that is not due.
void give_deadline(Context& context, std::string_view key, Hash& fields, std::string_view field,
                   Expiry expiry) {
  fields.set_deadline(field, deadline_of(context, expiry));
  context.keys.time_left(key, field) = expiry.is_absolute ? std::nullopt : std::optional(exactly(expiry.ms));
}

void erase_field(Context& context, std::string_view key, std::string_view field) {
  Hash fields = *context.keys.find<Hash>(key);
  fields.erase(field);
  context.keys.update(key, std::move(fields));
}

void set_field_expiring(Context& context, std::string_view key, std::string_view field, Expiry expiry) {
  Hash fields = *context.keys.find<Hash>(key);
  give_deadline(context, key, fields, field, expiry);
  context.keys.update(key, std::move(fields));
}

// False, and no change, if it has no deadline.
bool persist_field(Context& context, std::string_view key, std::string_view field) {
  Hash fields = *context.keys.find<Hash>(key);
  if (!fields.deadline_of(field)) return false;
  fields.set_deadline(field, std::nullopt);
  context.keys.update(key, std::move(fields));
  return true;
}

// Whether a write that does not look at the field's deadline finds the field.
bool is_writable(Context& context, std::string_view key, std::string_view field, std::optional<bool> shown) {
  if (context.keys.has_expired(key, field) == Tristate::no ||
      !context.holds(quirk::writes_find_expired_fields))
    return context.choose.is_alive(key, field, shown);
  if (context.choose.decide(Tristate::either, shown)) return true;
  context.keys.settle_field(key, field, true);
  context.keys.remove_expired_fields(key, field);
  return false;
}

std::optional<ExpireConditions> parse_field_conditions(Context& context, Args options) {
  const auto only = parse_expire_conditions(options);
  if (!only || options.size() < 2) return only;
  const bool are_two = only->xx && (only->gt || only->lt);
  return context.holds(are_two ? quirk::field_conditions_combine : quirk::field_conditions_repeat)
             ? only
             : std::nullopt;
}

template <TimeUnit Unit>
Reply hexpire(Context& context, Args args) {
  const std::string_view key = args[1];
  const auto given = split_at_fields(context, args.subspan(3));
  const auto only = given ? parse_field_conditions(context, given->options) : std::nullopt;
  const auto expiry = parse_field_expiry(context, args[2], Unit);
  if (!given || !only || !expiry) return refuse_arguments(context, key);
  const bool removes = is_due(context, *expiry);
  return for_each_field(context, key, given->fields, [&](std::string_view field) {
    if (!is_writable(context, key, field, shows_field(context))) return field_reply::missing;
    const auto deadline = context.keys.find<Hash>(key)->deadline_of(field);
    const auto shown =
        context.choose.shows([](const Reply& reply) { return reply != Reply(field_reply::refused); });
    if (!context.choose.decide(only->allow(deadline, deadline_of(context, *expiry)), shown))
      return field_reply::refused;
    removes ? erase_field(context, key, field) : set_field_expiring(context, key, field, *expiry);
    return removes ? field_reply::removed : field_reply::changed;
  });
}

// While Redis keeps a hash in a listpack, HTTL and its like take a field for missing in its last millisecond.
bool is_hidden_early(Context& context, std::string_view key, std::string_view field) {
  const auto deadline = context.keys.find<Hash>(key)->deadline_of(field);
  if (!deadline || deadline->window.earliest_ms > context.clock.now().latest_ms ||
      deadline->window.latest_ms < context.clock.now().earliest_ms || shows_field(context) == true)
    return false;
  // A field that this step has seen alive may be known to have more time.
  if (context.keys.has_expired(key, field) == Tristate::no &&
      context.keys.time_left(key, field).value_or(TimeWindow{}).earliest_ms > 0)
    return false;
  return context.holds(quirk::field_ttl_ends_early) &&
         context.choose.decide(Tristate::either, context.choose.shows(like(field_reply::missing)));
}

template <TimeUnit Unit>
Reply httl(Context& context, Args args) {
  const std::string_view key = args[1];
  if (!lists_fields(context, args)) return refuse_arguments(context, key);
  return for_each_field(context, key, args.subspan(4), [&](std::string_view field) {
    if (is_hidden_early(context, key, field) || !context.choose.is_alive(key, field, shows_field(context)))
      return field_reply::missing;
    Hash fields = *context.keys.find<Hash>(key);
    const auto before = fields.deadline_of(field);
    if (!before) return field_reply::has_no_deadline;
    const bool rounds_up = Unit.ms > 1 && context.holds(quirk::field_ttl_rounds_up);
    Deadline deadline = *before;
    const std::int64_t answer =
        read_deadline(context, deadline, context.keys.time_left(key, field), Unit, rounds_up);
    fields.set_deadline(field, deadline);
    if (deadline != *before) context.keys.update_unnoticed(key, std::move(fields));
    return Integer{answer};
  });
}

Reply hpersist(Context& context, Args args) {
  if (!lists_fields(context, args)) return refuse_arguments(context, args[1]);
  return for_each_field(context, args[1], args.subspan(4), [&](std::string_view field) {
    if (!context.choose.is_alive(args[1], field, shows_field(context))) return field_reply::missing;
    return persist_field(context, args[1], field) ? field_reply::changed : field_reply::has_no_deadline;
  });
}

Reply hgetdel(Context& context, Args args) {
  if (!lists_fields(context, args)) return refuse_arguments(context, args[1]);
  return for_each_field(context, args[1], args.subspan(4), [&](std::string_view field) {
    Reply value = field_value(context, args[1], field);
    if (value.is<Bulk>()) erase_field(context, args[1], field);
    return value;
  });
}

std::optional<GivenOptions> parse_field_options(Context& context, const std::optional<FieldArguments>& given,
                                                GivenOptions::Words flags) {
  auto options = given ? GivenOptions::parse(given->options, flags) : std::nullopt;
  if (options && options->repeats_any() && !context.holds(quirk::field_options_repeat)) options.reset();
  return options;
}

Reply hgetex(Context& context, Args args) {
  const std::string_view key = args[1];
  const auto given = split_at_fields(context, args.subspan(2));
  const auto options = parse_field_options(context, given, {"PERSIST"});
  if (!given || !options) return refuse_arguments(context, key);
  if (context.keys.find<Hash>(key).wrong_type) return errors::wrong_type;
  const auto expiry = options->expiry(context, parse_field_expiry);
  if (options->has_expiry() && !expiry) return errors::bad_expiry;
  const bool removes = expiry && is_due(context, *expiry);
  return for_each_field(context, key, given->fields, [&](std::string_view field) {
    Reply value = field_value(context, key, field);
    if (!value.is<Bulk>()) return value;
    if (expiry) removes ? erase_field(context, key, field) : set_field_expiring(context, key, field, *expiry);
    if (options->has("PERSIST")) persist_field(context, key, field);
    return value;
  });
}

// FXX and FNX: whether all the fields are alive, or none is.
bool are_all(Context& context, std::string_view key, Args pairs, bool alive) {
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const auto shown = context.choose.gives(like(Integer{1})) ? std::optional(alive) : std::nullopt;
    if (context.choose.is_alive(key, pairs[i], shown) == alive) continue;
    for (std::size_t seen = 0; seen <= i; seen += 2) look_up_field(context, key, pairs[seen]);
    return false;
  }
  return true;
}

// HSETEX with an expiry that is due.
void remove_instead_of_setting(Context& context, std::string_view key, Args pairs) {
  const bool sets_first = context.holds(quirk::dead_field_set_touches);
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (sets_first || context.choose.is_alive(key, pairs[i])) erase_field(context, key, pairs[i]);
  }
}

void set_fields(Context& context, std::string_view key, Args pairs, const GivenOptions& options,
                std::optional<Expiry> expiry) {
  Hash fields = *context.keys.find<Hash>(key);
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const std::string_view field = pairs[i];
    auto kept = options.has("KEEPTTL") && !options.has("FNX") ? fields.deadline_of(field) : std::nullopt;
    if (kept && context.keys.has_expired(key, field) != Tristate::no) {
      const bool is_found = context.holds(quirk::writes_find_expired_fields)
                                ? context.choose.decide(Tristate::either)
                                : context.choose.is_alive(key, field);
      if (!is_found) kept.reset();
    }
    fields.put({std::string(field), std::string(pairs[i + 1])});
    fields.set_deadline(field, kept);
    if (expiry) give_deadline(context, key, fields, field, *expiry);
  }
  context.keys.update(key, std::move(fields));
}

Reply hsetex(Context& context, Args args) {
  const std::string_view key = args[1];
  const auto given = split_at_fields(context, args.subspan(2), 2);
  const auto options = parse_field_options(context, given, {"NX", "XX", "FNX", "FXX", "KEEPTTL"});
  if (!given || !options || options->mixes({"NX", "XX"}) || options->mixes({"FNX", "FXX"}))
    return errors::syntax;
  const GivenOption* on_key = options->last_of({"NX", "XX"});
  if (on_key != nullptr && !context.holds(quirk::hsetex_takes_key_conditions)) return errors::syntax;
  const auto expiry = options->expiry(context, parse_field_expiry);
  const bool has_bad_expiry = options->has_expiry() && !expiry;
  if (has_bad_expiry && !context.holds(quirk::hsetex_checks_expiry_last)) return errors::bad_expiry;
  if (context.keys.find<Hash>(key).wrong_type) return errors::wrong_type;
  if (on_key != nullptr && context.keys.exists(key) == (on_key->word == "NX")) return Integer{0};
  if (has_bad_expiry) return errors::bad_expiry;
  const GivenOption* on_fields = options->last_of({"FNX", "FXX"});
  if (on_fields != nullptr && !are_all(context, key, given->fields, on_fields->word == "FXX"))
    return Integer{0};

  if (expiry && is_due(context, *expiry)) {
    remove_instead_of_setting(context, key, given->fields);
  } else {
    set_fields(context, key, given->fields, *options, expiry);
  }
  return Integer{1};
}

}  // namespace

Definitions field_expiry_commands() {
  return {
      {"HEXPIRE", hexpire<time_unit::seconds>},
      {"HPEXPIRE", hexpire<time_unit::milliseconds>},
      {"HEXPIREAT", hexpire<time_unit::unix_seconds>},
      {"HPEXPIREAT", hexpire<time_unit::unix_milliseconds>},
      {"HTTL", httl<time_unit::seconds>},
      {"HPTTL", httl<time_unit::milliseconds>},
      {"HEXPIRETIME", httl<time_unit::unix_seconds>},
      {"HPEXPIRETIME", httl<time_unit::unix_milliseconds>},
      {"HPERSIST", hpersist},
      {"HGETDEL", hgetdel},
      {"HGETEX", hgetex},
      {"HSETEX", hsetex},
  };
}

}  // namespace redlin::model
