// The commands that concern the sender's own connection.
#include "model/commands/shapes.h"
#include "model/introduction.h"

namespace redlin::model {
namespace {

Reply ping_command(Context& context, Args args) {
  return ping(args, context.caller != Caller::script && context.protocol == Protocol::resp2 &&
                        !context.subscriptions.empty());
}

Reply echo(Context& /*context*/, Args args) { return bulk(args[1]); }

// Inside MULTI, where it comes too late to matter.
Reply queued_unwatch(Context& /*context*/, Args /*args*/) { return ok(); }

Reply always_ok(Context& context, Args args) { return any_such(context, args, {ok()}); }

Reply auth(Context& context, Args args) {
  if (args.size() > 3) return errors::syntax;
  return any_such(context, args, {ok(), {}, error_with_code({"ERR", "WRONGPASS"})});
}

// Any version may be refused, as by a proxy that speaks only one.
Reply hello(Context& context, Args args) {
  const Introduction given = parse_introduction(args).value();
  const ReplyTest may_fail = args.size() > 1 ? error_with_code({"ERR", "NOPROTO", "WRONGPASS"}) : ReplyTest();
  if (given.name) context.client_name.reset();
  if (given.error) return any_such(context, args, {*given.error, {}, may_fail});

  const Protocol before = std::exchange(context.protocol, given.protocol.value_or(context.protocol));
  const Reply version = Integer{static_cast<std::int64_t>(context.protocol)};
  const auto names_the_version = [&](const Reply& reply) {
    const auto& items = std::get<Array>(reply);
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      if (items[i] == bulk("proto") && items[i + 1] != version) return false;
    }
    return has_named_values(reply);
  };
  Reply reply =
      any_such(context, args, {{ReplyType::map, Array{bulk("proto"), version}}, names_the_version, may_fail});
  if (reply.is<Error>()) {
    context.protocol = before;
  } else if (given.name) {
    context.client_name = given.name;
  }
  return reply;
}

Reply client_setname(Context& context, Args args) {
  const Introduction given = parse_introduction(args).value();
  if (given.error) return *given.error;
  Reply reply = always_ok(context, args);
  if (!reply.is<Error>()) context.client_name = given.name;
  return reply;
}

Reply client_getname(Context& context, Args args) {
  const auto name = context.client_name;
  const bool has_name = name ? !name->empty() : context.choose.gives(std::mem_fn(&Reply::is<Bulk>));
  if (!has_name) return any_such(context, args, {null_string});
  return any_such(context, args, {bulk(name.value_or("")), [&](const Reply& reply) {
                                    return !name || reply == bulk(*name);
                                  }});
}

Reply client_setinfo(Context& context, Args args) {
  const bool is_known = is_word(args[2], "LIB-NAME") || is_word(args[2], "LIB-VER");
  return is_known && is_valid_client_name(args[3]) ? always_ok(context, args) : errors::syntax;
}

bool is_on_or_off(std::string_view word) { return is_word(word, "ON") || is_word(word, "OFF"); }

Reply client_switch(Context& context, Args args) {
  return is_on_or_off(args[2]) ? always_ok(context, args) : errors::syntax;
}

// The model does not follow which kind of tracking is on, and a change of kind is refused.
Reply client_tracking(Context& context, Args args) {
  if (!is_on_or_off(args[2])) return errors::syntax;
  if (args.size() == 3 && is_word(args[2], "OFF")) return always_ok(context, args);
  return any_such(context, args, {ok(), {}, error_with_code()});
}

Reply client_caching(Context& context, Args args) {
  if (!is_word(args[2], "YES") && !is_word(args[2], "NO")) return errors::syntax;
  return context.choose.any_reply(like(ok()))
      .value_or(ErrorText{"ERR tracking is not on, with OPTIN or OPTOUT"});
}

Reply client_id(Context& context, Args args) {
  return any_such(context, args, {Integer{1}, integer_from(1)});
}

Reply client_getredir(Context& context, Args args) {
  return any_such(context, args, {Integer{-1}, integer_from(-1)});
}

Reply client_trackinginfo(Context& context, Args args) {
  return any_such(context, args, {empty_map(), has_named_values});
}

Reply client_list(Context& context, Args args) {
  return any_such(context, args, {empty_text(), {}, args.size() > 2 ? error_with_code() : ReplyTest()});
}

// A server that is in no cluster may refuse these.
Reply cluster_switch(Context& context, Args args) {
  return any_such(context, args, {ok(), {}, error_with_code()});
}

// A replica refuses WAIT and WAITAOF, and a server with no append-only file refuses to wait for one.
bool cannot_wait(const Reply& error) {
  return error.as<Error>()->code() == "UNBLOCKED" ||
         error.as<Error>()->text.find("cannot be used") != std::string::npos;
}

bool is_wait_timeout(Context& context, std::string_view text) {
  const auto ms = parse_integer(text);
  return ms && *ms >= 0 && checked_add(*ms, (context.clock.now() + context.clock.epoch()).earliest_ms);
}

// Replicas are not in the history, so any number of them may have answered.
Reply wait_for_replicas(Context& context, Args args) {
  if (!parse_integer(args[1])) return errors::not_an_integer;
  if (!is_wait_timeout(context, args[2])) return errors::bad_timeout;
  return any_such(context, args, {Integer{0}, integer_from(0), cannot_wait});
}

Reply wait_for_files(Context& context, Args args) {
  const auto local = parse_count(args[1]);
  if (!local || *local > 1 || !parse_count(args[2])) return errors::not_an_integer;
  if (!is_wait_timeout(context, args[3])) return errors::bad_timeout;
  const auto is_two_counts = [](const Reply& reply) {
    const auto& counts = std::get<Array>(reply);
    return counts.size() == 2 && integer_from(0, 1)(counts[0]) && integer_from(0)(counts[1]);
  };
  return any_such(context, args, {Array{count_reply(*local), Integer{0}}, is_two_counts, cannot_wait});
}

}  // namespace

Reply ping(Args args, bool in_subscribed_mode) {
  if (args.size() > 2) return errors::wrong_count;
  if (in_subscribed_mode) return Array{bulk("pong"), bulk(args.size() == 2 ? args[1] : "")};
  return args.size() == 2 ? bulk(args[1]) : Status{"PONG"};
}

Definitions client_commands() {
  return {
      {"PING", ping_command},
      {"ECHO", echo},
      {"UNWATCH", queued_unwatch},
      {"HELLO", hello},
      {"AUTH", auth},
      {"CLIENT ID", client_id},
      {"CLIENT GETNAME", client_getname},
      {"CLIENT SETNAME", client_setname},
      {"CLIENT SETINFO", client_setinfo},
      {"CLIENT INFO", client_list},
      {"CLIENT LIST", client_list},
      {"CLIENT NO-EVICT", client_switch},
      {"CLIENT NO-TOUCH", client_switch},
      {"CLIENT CAPA", always_ok},
      {"CLIENT TRACKING", client_tracking},
      {"CLIENT CACHING", client_caching},
      {"CLIENT GETREDIR", client_getredir},
      {"CLIENT TRACKINGINFO", client_trackinginfo},
      {"READONLY", cluster_switch},
      {"READWRITE", cluster_switch},
      {"ASKING", cluster_switch},
      {"WAIT", wait_for_replicas},
      {"WAITAOF", wait_for_files},
  };
}

}  // namespace redlin::model
