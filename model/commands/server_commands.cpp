// The commands that touch no key. What they answer depends on things that a history does not show, so only
// its shape is checked.
#include <algorithm>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

Reply ping_command(Context& /*context*/, Args args) { return ping(args); }
Reply echo(Context& /*context*/, Args args) { return bulk(args[1]); }

// Inside MULTI, where it comes too late to matter.
Reply queued_unwatch(Context& /*context*/, Args /*args*/) { return ok(); }

Reply unknown_subcommand(Context& /*context*/, Args /*args*/) { return ErrorText{"ERR unknown subcommand"}; }

// The observed reply if it has the right shape, and otherwise `example`, which has.
template <class Shape>
Reply any_such(Context& context, Args args, const Reply& example, Shape has_shape) {
  if (context.caller == Caller::script) context.choices.note_sampled("a script calls " + to_upper(args[0]));
  if (context.observed == nullptr) return example;
  // Only Redis and Valkey are known to have all of these, with all their options.
  const bool may_lack_it =
      context.dialect.releases == release::all && equivalent(*context.observed, errors::syntax);
  return may_lack_it || has_shape(*context.observed) ? *context.observed : example;
}

bool is_error(const Reply& reply, std::initializer_list<std::string_view> codes = {"ERR"}) {
  return reply.is<Error>() && std::ranges::find(codes, reply.as<Error>()->code()) != codes.end();
}

// Names and values in turn.
bool is_map(const Reply& reply) {
  const auto* items = reply.as<Array>();
  if (items == nullptr || items->size() % 2 != 0) return false;
  for (std::size_t i = 0; i < items->size(); i += 2) {
    if (!(*items)[i].is<Bulk>()) return false;
  }
  return true;
}

// `Fixed` counts the arguments that cannot be wrong. With more, the command may fail.
template <class Kind, std::size_t Fixed = SIZE_MAX>
Reply any_reply(Context& context, Args args) {
  return any_such(context, args, Kind{}, [&](const Reply& reply) {
    return reply.is<Kind>() || (args.size() > Fixed && is_error(reply));
  });
}

Reply positive_number(Context& context, Args args) {
  return any_such(context, args, Integer{1},
                  [](const Reply& reply) { return reply.is<Integer>() && reply.as<Integer>()->value > 0; });
}

Reply always_ok(Context& context, Args args) {
  return any_such(context, args, ok(), [](const Reply&) { return false; });
}

Reply ok_or_error(Context& context, Args args) {
  return any_such(context, args, ok(), [](const Reply& reply) { return is_error(reply); });
}

Reply auth(Context& context, Args args) {
  return any_such(context, args, ok(),
                  [](const Reply& reply) { return is_error(reply, {"ERR", "WRONGPASS"}); });
}

// HELLO 3 never gets here, unless it failed.
Reply hello(Context& context, Args args) {
  return any_such(context, args, Array{}, [&](const Reply& reply) {
    return is_map(reply) || (args.size() > 1 && is_error(reply, {"ERR", "NOPROTO", "WRONGPASS"}));
  });
}

Reply client_getname(Context& context, Args args) {
  return any_such(context, args, null_string, [](const Reply& reply) { return reply.is<Bulk>(); });
}

Reply client_setname(Context& context, Args args) {
  const bool is_valid =
      std::ranges::all_of(args[2], [](char letter) { return letter >= '!' && letter <= '~'; });
  return is_valid ? always_ok(context, args)
                  : ErrorText{"ERR a name holds only printable ASCII, and no space"};
}

Reply config_get(Context& context, Args args) {
  // Redis 6.2 takes only one pattern.
  return any_such(context, args, Array{}, [&](const Reply& reply) {
    return is_map(reply) ||
           (args.size() > 3 && is_error(reply) && context.dialect.has_redis_7_options != Tristate::yes);
  });
}

bool is_time(const Reply& reply) {
  const auto* parts = reply.as<Array>();
  if (parts == nullptr || parts->size() != 2) return false;
  const auto number = [](const Reply& part) {
    return part.is<Bulk>() ? parse_integer(part.as<Bulk>()->bytes).value_or(-1) : -1;
  };
  return number(parts->front()) >= 0 && number(parts->back()) >= 0 && number(parts->back()) < 1'000'000;
}

Reply server_time(Context& context, Args args) {
  const TimeWindow unix_ms = context.clock.now() + context.clock.epoch();
  std::int64_t seconds = unix_ms.earliest_ms / 1000;
  std::int64_t microseconds = unix_ms.earliest_ms % 1000 * 1000;
  // A script that returns the time shows what it was.
  const auto shown = integers_in_script_reply(context);
  const auto found = std::ranges::find_if(
      shown, [&](std::int64_t value) { return value >= seconds && value <= unix_ms.latest_ms / 1000; });
  if (found != shown.end()) seconds = *found;
  if (found != shown.end() && found + 1 != shown.end())
    microseconds = std::clamp<std::int64_t>(found[1], 0, 999'999);
  return any_such(context, args, Array{bulk(std::to_string(seconds)), bulk(std::to_string(microseconds))},
                  is_time);
}

// Subscribers are not in the history, so there may be any number of them.
Reply publish(Context& context, Args /*args*/) {
  if (context.caller != Caller::script) return Integer{any_between(context, 0, INT64_MAX, "")};
  if (context.environment.reply_is_used && context.script_reply == nullptr) return Integer{0};
  auto counts = integers_in_script_reply(context);
  std::erase_if(counts, [](std::int64_t count) { return count < 2; });
  counts.insert(counts.begin(), {0, 1});
  if (context.affords(static_cast<double>(counts.size())))
    return Integer{counts[context.choices.pick(counts.size())]};
  context.choices.note_sampled("a script publishes many messages, each to any number of subscribers");
  return Integer{0};
}

}  // namespace

Reply ping(Args args) {
  if (args.size() > 2) return errors::wrong_count;
  return args.size() == 2 ? bulk(args[1]) : Status{"PONG"};
}

Definitions server_commands() {
  return {
      {"PING", ping_command},
      {"ECHO", echo},
      {"UNWATCH", queued_unwatch},
      {"TIME", server_time},
      {"PUBLISH", publish},
      {"HELLO", hello},
      {"AUTH", auth},
      {"INFO", any_reply<Bulk, 2>},
      {"CLIENT", unknown_subcommand},
      {"CLIENT ID", positive_number},
      {"CLIENT GETNAME", client_getname},
      {"CLIENT SETNAME", client_setname},
      {"CLIENT SETINFO", ok_or_error},
      {"CLIENT INFO", any_reply<Bulk>},
      {"CLIENT LIST", any_reply<Bulk, 2>},
      {"COMMAND", any_reply<Array, 1>},
      {"COMMAND COUNT", positive_number},
      {"COMMAND DOCS", any_reply<Array>},
      {"COMMAND INFO", any_reply<Array>},
      {"COMMAND LIST", any_reply<Array, 2>},
      {"COMMAND GETKEYS", any_reply<Array, 2>},
      {"CONFIG", unknown_subcommand},
      {"CONFIG GET", config_get},
      {"CONFIG SET", ok_or_error},
      {"CONFIG RESETSTAT", always_ok},
      {"SCRIPT", unknown_subcommand},
      {"FUNCTION", unknown_subcommand},
  };
}

}  // namespace redlin::model
