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

// Any reply that has the shape, of which `example` is one.
template <class Shape>
Reply any_such(Context& context, Args args, const Reply& example, Shape has_shape) {
  if (context.caller == Caller::script) context.choices.note_sampled("a script calls " + to_upper(args[0]));
  // Only Redis and Valkey are known to have all of these commands, with all their options.
  const bool may_lack_it = context.dialect.releases == release::all;
  const auto is_allowed = [&](const Reply& reply) {
    return has_shape(reply) || (may_lack_it && equivalent(reply, errors::syntax));
  };
  return context.choose.any_reply(is_allowed).value_or(example);
}

bool has_code(const Reply& reply, std::initializer_list<std::string_view> codes = {"ERR"}) {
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
Reply any_of_kind(Context& context, Args args) {
  return any_such(context, args, Kind{}, [&](const Reply& reply) {
    return reply.is<Kind>() || (args.size() > Fixed && has_code(reply));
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
  return any_such(context, args, ok(), [](const Reply& reply) { return has_code(reply); });
}

Reply auth(Context& context, Args args) {
  return any_such(context, args, ok(),
                  [](const Reply& reply) { return has_code(reply, {"ERR", "WRONGPASS"}); });
}

// HELLO 3 never gets here, unless it failed.
Reply hello(Context& context, Args args) {
  return any_such(context, args, Array{}, [&](const Reply& reply) {
    return is_map(reply) || (args.size() > 1 && has_code(reply, {"ERR", "NOPROTO", "WRONGPASS"}));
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
           (args.size() > 3 && has_code(reply) && context.dialect.has_redis_7_options != Tristate::yes);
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
  Array time = context.choose.time_in(unix_ms);
  if (context.caller == Caller::script && context.environment.clock_reading_is_unseen) return time;
  return any_such(context, args, time, is_time);
}

// Subscribers are not in the history, so there may be any number of them.
Reply publish(Context& context, Args /*args*/) { return Integer{context.choose.subscriber_count()}; }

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
      {"INFO", any_of_kind<Bulk, 2>},
      {"CLIENT", unknown_subcommand},
      {"CLIENT ID", positive_number},
      {"CLIENT GETNAME", client_getname},
      {"CLIENT SETNAME", client_setname},
      {"CLIENT SETINFO", ok_or_error},
      {"CLIENT INFO", any_of_kind<Bulk>},
      {"CLIENT LIST", any_of_kind<Bulk, 2>},
      {"COMMAND", any_of_kind<Array, 1>},
      {"COMMAND COUNT", positive_number},
      {"COMMAND DOCS", any_of_kind<Array>},
      {"COMMAND INFO", any_of_kind<Array>},
      {"COMMAND LIST", any_of_kind<Array, 2>},
      {"COMMAND GETKEYS", any_of_kind<Array, 2>},
      {"CONFIG", unknown_subcommand},
      {"CONFIG GET", config_get},
      {"CONFIG SET", ok_or_error},
      {"CONFIG RESETSTAT", always_ok},
      {"SCRIPT", unknown_subcommand},
      {"FUNCTION", unknown_subcommand},
  };
}

}  // namespace redlin::model
