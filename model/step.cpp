#include "model/step.h"

#include <algorithm>
#include <limits>

#include "lua/sandbox.h"
#include "model/commands/commands.h"
#include "protocol/command_arguments.h"

namespace redlin::model {
namespace {

Key key_of(const WatchedKey& watched) { return {watched.database, watched.name}; }

// Runs a command that a connection has let through.
Reply execute(Context& context, Args args) {
  const CommandSpec* spec = find_command(args);
  // Redis 6.2 queues a subcommand without looking at it, and lets SCRIPT EXISTS name no script.
  if (spec == nullptr || (!spec->accepts_count(args.size()) && spec->name != "SCRIPT EXISTS"))
    return errors::wrong_count;
  if (const Error* refusal = context.choose.refusal_of_command(*spec, args)) return *refusal;
  try {
    Reply reply = run_command(context, *spec, args);
    return in_protocol(std::move(reply), context.protocol);
  } catch (const ScriptLimitReached& limit) {
    throw Unjudgeable{limit.what()};
  }
}

Reply run_transaction(Context& context, const Action& action) {
  const bool untouched = std::ranges::all_of(action.watched, [&](const WatchedKey& key) {
    return context.keys.is_untouched(key_of(key), action.watch);
  });
  for (const WatchedKey& key : action.watched) context.keys.unwatch(key_of(key), action.watch);
  if (action.may_be_discarded && context.choices.pick(2) == 1)
    return ErrorText{"EXECABORT a command was refused"};
  if (!untouched) return in_protocol(null_array, context.protocol);

  context.caller = Caller::transaction;
  context.queue = action.queue;
  // A command that fails does not stop the others, and nothing is rolled back.
  return context.choose.in_transaction([&](const Command& command) {
    constexpr std::ptrdiff_t commands_per_question = 16;
    if ((&command - context.queue.data() + 1) % commands_per_question == 0 && !context.may_keep_going())
      throw Unjudgeable{"the transaction was still running when the time budget ended"};
    return context.memory.briefly([&] { return execute(context, command.args()); });
  });
}

std::optional<Reply> run_alone(Context& context, Args args) {
  std::optional<Reply> reply = execute(context, args);
  if (reply->is<Null>() && waits(*find_command(args), args)) reply.reset();
  return reply;
}

}  // namespace

std::optional<Reply> apply(const Action& action, Store& store, Choices& choices,
                           const StepEnvironment& environment) {
  Context context(store, choices, environment, action.database);
  context.protocol = action.protocol;
  context.client_name = action.client_name;
  context.subscriptions = action.subscriptions;
  switch (action.kind) {
    case Action::Kind::watch:
      for (const WatchedKey& key : action.watched) context.keys.watch(key_of(key), action.watch);
      return ok();
    case Action::Kind::unwatch:
      for (const WatchedKey& key : action.watched) context.keys.unwatch(key_of(key), action.watch);
      return ok();
    case Action::Kind::transaction:
      return run_transaction(context, action);
    case Action::Kind::command:
      break;
  }
  if (action.may_be_discarded && choices.pick(2) == 1) return ErrorText{"BUSY or another refusal"};
  return run_alone(context, action.command.args());
}

std::optional<Reply> apply(const Command& command, Store& store, Choices& choices,
                           const StepEnvironment& environment, Protocol protocol) {
  Context context(store, choices, environment, 0);
  context.protocol = protocol;
  return run_alone(context, command.args());
}

std::optional<Reply> resume(const Action& action, Store& store, Choices& choices,
                            const StepEnvironment& environment) {
  Context context(store, choices, environment, action.database);
  context.protocol = action.protocol;
  context.caller = Caller::woken_client;
  Reply reply = execute(context, action.command.args());
  if (!reply.is<Null>()) return reply;
  const std::int64_t timeout = timeout_ms(action.command.args()).value_or(0);
  const TimeWindow waited = Clock(environment, choices).now();
  const bool times_out =
      context.choose.times_out() && timeout > 0 && waited.latest_ms - waited.earliest_ms >= timeout;
  return times_out ? std::optional(in_protocol(null_array, action.protocol)) : std::nullopt;
}

std::int64_t least_wait_ns(Args pop) {
  constexpr std::int64_t ms_ns = 1'000'000;
  // The server reads its clock twice, and rounds each time.
  const std::int64_t wait_ms = timeout_ms(pop).value_or(0) - (2 * (clock_slack_ms + 1));
  return std::clamp<std::int64_t>(wait_ms, 0, std::numeric_limits<std::int64_t>::max() / ms_ns) * ms_ns;
}

}  // namespace redlin::model
