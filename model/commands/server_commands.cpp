// The commands that ask about the server, or configure it.
#include <algorithm>

#include "model/commands/shapes.h"

namespace redlin::model {
namespace {

Reply unknown_subcommand(Context& /*context*/, Args /*args*/) { return ErrorText{"ERR unknown subcommand"}; }

Reply help(Context& context, Args args) {
  return any_such(context, args, {Array{Status{"HELP"}}, each_item(&Reply::is<Status>)});
}

// `fixed` counts the arguments that cannot be wrong. With more, the command may fail.
ReplyTest error_if_longer(Args args, std::size_t fixed) {
  return args.size() > fixed ? error_with_code() : ReplyTest();
}

Reply info(Context& context, Args args) {
  return any_such(context, args, {empty_text(), {}, error_if_longer(args, 2)});
}

template <std::size_t Fixed>
Reply any_array(Context& context, Args args) {
  return any_such(context, args, {Array{}, {}, error_if_longer(args, Fixed)});
}

Reply any_map(Context& context, Args args) {
  return any_such(context, args, {empty_map(), has_named_values});
}

template <std::int64_t Least>
Reply any_number(Context& context, Args args) {
  return any_such(context, args, {Integer{Least}, integer_from(Least)});
}

Reply command_info(Context& context, Args args) {
  const std::size_t named = args.size() - 2;
  const auto has_row_for_each = [&](const Reply& reply) {
    return named == 0 || reply.as<Array>()->size() == named;
  };
  return any_such(context, args, {Array(named, null_string), has_row_for_each});
}

Reply command_getkeys(Context& context, Args args) {
  const auto is_argument = [&](const Reply& key) {
    return key.is<Bulk>() && std::ranges::count(args.subspan(3), key.as<Bulk>()->bytes) > 0;
  };
  return any_such(context, args, {Array{}, each_item(is_argument), error_with_code()});
}

Reply config_get(Context& context, Args args) {
  const bool takes_one_pattern = context.dialect.has_redis_7_options != Tristate::yes;
  return any_such(
      context, args,
      {empty_map(), has_named_values, takes_one_pattern ? error_if_longer(args, 3) : ReplyTest()});
}

Reply config_change(Context& context, Args args) {
  return any_such(context, args, {ok(), {}, error_if_longer(args, 2)});
}

Reply acl_whoami(Context& context, Args args) { return any_such(context, args, {bulk("default")}); }

Reply role(Context& context, Args args) {
  const auto is_role = [](const Reply& reply) {
    const auto& parts = std::get<Array>(reply);
    if (parts.size() == 3)
      return parts[0] == bulk("master") && integer_from(0)(parts[1]) && parts[2].is<Array>();
    return parts.size() == 5 && parts[0] == bulk("slave");
  };
  return any_such(context, args, {Array{bulk("master"), Integer{0}, Array{}}, is_role});
}

// A server that is in no cluster refuses every subcommand of CLUSTER.
template <auto Example>
Reply about_cluster(Context& context, Args args) {
  return any_such(context, args, {Example(), {}, error_with_code()});
}

Reply empty_array() { return Array{}; }
Reply empty_bulk() { return Bulk{}; }

Reply cluster_keyslot(Context& context, Args args) {
  constexpr std::int64_t slot_count = 16384;
  return any_such(context, args, {Integer{0}, integer_from(0, slot_count - 1), error_with_code()});
}

bool is_time(const Reply& reply) {
  const auto& parts = std::get<Array>(reply);
  if (parts.size() != 2 || !is_untyped(reply)) return false;
  const auto number = [](const Reply& part) {
    return part.is<Bulk>() ? parse_integer(part.as<Bulk>()->bytes).value_or(-1) : -1;
  };
  return number(parts.front()) >= 0 && number(parts.back()) >= 0 && number(parts.back()) < 1'000'000;
}

Reply server_time(Context& context, Args args) {
  const TimeWindow unix_ms = context.clock.now() + context.clock.epoch();
  Array time = context.choose.time_in(unix_ms);
  if (context.caller != Caller::script) return any_such(context, args, {std::move(time), is_time});
  if (!context.environment.clock_reading_is_unseen && !context.environment.clock_is_exact)
    context.choices.note_sampled("a script calls TIME");
  return time;
}

}  // namespace

Definitions server_commands() {
  Definitions definitions{
      {"TIME", server_time},
      {"INFO", info},
      {"ROLE", role},
      {"LASTSAVE", any_number<0>},
      {"COMMAND", any_array<1>},
      {"COMMAND COUNT", any_number<1>},
      {"COMMAND DOCS", any_map},
      {"COMMAND INFO", command_info},
      {"COMMAND LIST", any_array<2>},
      {"COMMAND GETKEYS", command_getkeys},
      {"COMMAND GETKEYSANDFLAGS", any_array<2>},
      {"CONFIG GET", config_get},
      {"CONFIG SET", config_change},
      {"CONFIG RESETSTAT", config_change},
      {"ACL WHOAMI", acl_whoami},
      {"MEMORY STATS", any_map},
      {"SLOWLOG GET", any_array<2>},
      {"SLOWLOG LEN", any_number<0>},
      {"MODULE LIST", any_array<2>},
      {"CLUSTER INFO", about_cluster<empty_text>},
      {"CLUSTER NODES", about_cluster<empty_text>},
      {"CLUSTER SLOTS", about_cluster<empty_array>},
      {"CLUSTER SHARDS", about_cluster<empty_array>},
      {"CLUSTER MYID", about_cluster<empty_bulk>},
      {"CLUSTER KEYSLOT", cluster_keyslot},
  };
  for (const CommandSpec& spec : command_table()) {
    if (spec.name.ends_with(" HELP")) definitions.push_back({spec.name, help});
    if (is_container(spec) && !spec.accepts_count(1)) definitions.push_back({spec.name, unknown_subcommand});
  }
  return definitions;
}

}  // namespace redlin::model
