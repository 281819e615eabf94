#include "model/commands/scripting.h"

#include "lua/json_order.h"
#include "model/commands/common.h"

namespace redlin::model {
namespace {

class ModelHost final : public ScriptHost, public JsonOrderHost {
 public:
  ModelHost(Context& context, const ScriptFeatures& features, const ScriptFootprint& proved,
            const ScriptFlags* flags)
      : context_(&context), features_(features), proved_(&proved), flags_(flags) {}

  Reply call(const CommandSpec* spec, Args args, Protocol protocol) override {
    if (context_->environment.guard_call) context_->environment.guard_call(context_->keys.database(), args);
    if (spec == nullptr) {
      if (context_->choices.listener != nullptr) context_->choices.listener->on_command(spec, args);
      throw Unjudgeable{"a script calls " + show_word(args[0]) + ", which the model does not cover"};
    }
    if (const Error* refusal = context_->choose.refusal_of_call(*spec, flags_, has_written_)) return *refusal;
    has_written_ |= spec->has(CommandSpec::writes);
    // Only a few counts of unknown subscribers are offered. Another count might have led to another write.
    if (context_->has_guessed_subscribers &&
        (spec->has(CommandSpec::writes) ||
         (spec->has(CommandSpec::publishes) && context_->environment.broker != nullptr)))
      context_->choices.note_sampled("a script writes after it learns how many subscribers there are");
    const bool uses_channels = spec->family == Family::pubsub;
    context_->reply_use =
        uses_channels || spec->family == Family::stream ? proved_->use_of_reply(args[0]) : ReplyUse::examined;
    if (features_.catches_errors && context_->environment.server_may_refuse)
      undetermined("pcall, which may hide that a call was refused");
    context_->protocol = protocol;
    context_->passes_reply_on = protocol == Protocol::resp2 && proved_->passed_on.contains(*spec);
    // From here on the reply counts against the script's own memory.
    Reply reply = context_->memory.briefly([&] { return run_command(*context_, *spec, args); });
    if (uses_channels && context_->has_guessed_subscribers && !context_->environment.reply_is_used &&
        (spec->has(CommandSpec::publishes) ? features_.uses_subscriber_count
                                           : context_->reply_use == ReplyUse::examined))
      undetermined("the number of subscribers");
    if (features_.reads_error_text && reply.is<Error>() && !equivalent(reply, errors::wrong_type))
      undetermined("the wording of an error");
    return in_protocol(std::move(reply), protocol);
  }

  // The same point comes up again and again in a loop, and a server does not change its mind within a script.
  bool choose() override {
    if (context_->affords(2)) return last_choice_ = context_->choices.pick(2) == 0;
    context_->choices.note_sampled("a script meets many points on which servers differ");
    return last_choice_;
  }

  void undetermined(std::string_view what) override {
    is_determined = false;
    context_->choices.note_sampled("a script uses " + std::string(what));
  }

  std::string_view in_servers_order(std::string_view encoded) override {
    if (!context_->environment.shown_json) return encoded;
    const auto shown = context_->environment.shown_json(encoded);
    if (shown.empty()) return encoded;
    return shown[context_->affords(static_cast<double>(shown.size())) ? context_->choices.pick(shown.size())
                                                                      : 0];
  }

  bool keep_going() override { return context_->may_keep_going(); }

  bool is_determined = true;

 private:
  Context* context_;
  ScriptFeatures features_;
  const ScriptFootprint* proved_;
  const ScriptFlags* flags_;
  bool has_written_ = false;
  bool last_choice_ = true;
};

}  // namespace

Sandbox& sandbox() {
  thread_local Sandbox instance;
  return instance;
}

std::optional<Invocation> parse_invocation(const Context& context, Args args) {
  const auto key_count = parse_count(args[2]);
  if (!key_count || *key_count > args.size() - 3) return std::nullopt;
  return Invocation{.dialect = &context.dialect,
                    .keys = args.subspan(3, *key_count),
                    .arguments = args.subspan(3 + *key_count),
                    .read_only = is_word(args[0].substr(args[0].size() - 3), "_RO"),
                    .collates_by_bytes = context.environment.settings->collates_by_bytes == true};
}

Reply run_hosted(Context& context, const ScriptFeatures& features, const ScriptFootprint& proved,
                 const ScriptFlags* flags, const Invocation& invocation,
                 const std::function<Reply(ScriptHost&)>& run) {
  if (const Error* refusal = context.choose.refusal_of_script(flags)) return *refusal;
  const int database = context.keys.database();
  const Protocol protocol = context.protocol;
  const Caller caller = std::exchange(context.caller, Caller::script);
  context.only_counts_keys = features.only_counts_keys;
  ModelHost host(context, features, proved, flags);
  const bool may_not_write = invocation.read_only || (flags != nullptr && flags->no_writes);
  if (may_not_write && context.choose.lasting_refusal() != nullptr &&
      context.holds(quirk::refuses_forbidden_write))
    host.undetermined("a write that it may not make, on a server that refuses writes");
  if (features.inspects_runtime) host.undetermined("globals that differ between releases");
  if (features.configures_json || (features.uses_json && context.environment.json_may_be_configured))
    host.undetermined("cjson, whose settings outlast the script that makes them");
  const bool clock_moves =
      caller == Caller::transaction && context.dialect.clock_frozen_in_exec != Tristate::yes;
  Reply reply = context.choose.in_script(
      [&] { return clock_moves ? context.keys.with_fresh_clock([&] { return run(host); }) : run(host); });
  if (!host.is_determined) reply = context.choose.table_order(std::move(reply));
  context.caller = caller;
  context.protocol = protocol;
  context.only_counts_keys = context.has_guessed_subscribers = context.passes_reply_on = false;
  context.reply_use = ReplyUse::examined;
  context.keys.select(database);  // A script's SELECT ends with it.
  return reply;
}

}  // namespace redlin::model
