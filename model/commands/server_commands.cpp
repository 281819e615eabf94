// The commands that touch no key. What they answer depends on things that a history does not show.
#include <algorithm>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

Reply ping_command(Context& /*context*/, Args args) { return ping(args); }
Reply echo(Context& /*context*/, Args args) { return bulk(args[1]); }

// Inside MULTI, where it comes too late to matter.
Reply queued_unwatch(Context& /*context*/, Args /*args*/) { return ok(); }

Reply unknown_subcommand(Context& /*context*/, Args /*args*/) { return ErrorText{"ERR unknown subcommand"}; }

Reply observed_or(Context& context, Args args, const Reply& fallback) {
  if (context.caller == Caller::script) context.choices.note_sampled("a script calls " + to_upper(args[0]));
  return context.observed != nullptr ? *context.observed : fallback;
}

Reply any_status(Context& context, Args args) { return observed_or(context, args, ok()); }
Reply any_text(Context& context, Args args) { return observed_or(context, args, Bulk{}); }
Reply any_number(Context& context, Args args) { return observed_or(context, args, Integer{1}); }
Reply any_array(Context& context, Args args) { return observed_or(context, args, Array{}); }

Reply hello(Context& context, Args args) {
  Reply reply = any_array(context, args);
  if (args.size() > 1 && args[1] == "3" && !reply.is<Error>())
    throw Unjudgeable{"the model does not cover RESP3"};
  return reply;
}

Reply server_time(Context& context, Args args) {
  const Window unix_ms = context.clock.now() + context.clock.epoch();
  std::int64_t seconds = unix_ms.earliest_ms / 1000;
  std::int64_t microseconds = unix_ms.earliest_ms % 1000 * 1000;
  // A script that returns the time shows what it was.
  const auto shown = integers_in_script_reply(context);
  const auto found = std::ranges::find_if(
      shown, [&](std::int64_t value) { return value >= seconds && value <= unix_ms.latest_ms / 1000; });
  if (found != shown.end()) seconds = *found;
  if (found != shown.end() && found + 1 != shown.end())
    microseconds = std::clamp<std::int64_t>(found[1], 0, 999'999);
  return observed_or(context, args, Array{bulk(std::to_string(seconds)), bulk(std::to_string(microseconds))});
}

// Subscribers are not in the history, so there may be any number of them.
Reply publish(Context& context, Args /*args*/) {
  if (context.caller != Caller::script) return Integer{any_between(context, 0, INT64_MAX, "")};
  if (context.situation.reply_is_used && context.script_reply == nullptr) return Integer{0};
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
      {"AUTH", any_status},
      {"INFO", any_text},
      {"CLIENT", unknown_subcommand},
      {"CLIENT ID", any_number},
      {"CLIENT GETNAME", any_text},
      {"CLIENT SETNAME", any_status},
      {"CLIENT SETINFO", any_status},
      {"CLIENT INFO", any_text},
      {"CLIENT LIST", any_text},
      {"COMMAND", any_array},
      {"COMMAND COUNT", any_number},
      {"COMMAND DOCS", any_array},
      {"COMMAND INFO", any_array},
      {"COMMAND LIST", any_array},
      {"COMMAND GETKEYS", any_array},
      {"CONFIG", unknown_subcommand},
      {"CONFIG GET", any_array},
      {"CONFIG SET", any_status},
      {"CONFIG RESETSTAT", any_status},
      {"SCRIPT", unknown_subcommand},
      {"FUNCTION", unknown_subcommand},
  };
}

}  // namespace redlin::model
