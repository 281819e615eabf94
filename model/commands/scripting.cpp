#include "model/commands/scripting.h"

#include "model/commands/common.h"

namespace redlin::model {
namespace {

// The first error in the reply that tells of a refusal which lasts for the step, or of one which does not.
const Error* find_refusal(const Reply* reply, bool lasting) {
  return find_error(reply, [&](const Error& error) {
    const auto refusal = call_refusal_of(error);
    return refusal && lasts_for_step(*refusal) == lasting;
  });
}

// The error of a server that is, say, out of memory throughout this step; or null. A script may also make up
// such an error, so both are tried.
const Error* lasting_refusal(Context& context) {
  if (!context.lasting_refusal) {
    const Error* error = find_refusal(context.environment.observed, true);
    const bool is_possible = error != nullptr && !must_refuse_exec(*call_refusal_of(*error), context.queue);
    context.lasting_refusal = is_possible && context.choices.pick(2) == 0 ? error : nullptr;
  }
  return *context.lasting_refusal;
}

class ModelHost final : public ScriptHost {
 public:
  ModelHost(Context& context, const ScriptFeatures& features, const ScriptFlags* flags)
      : context_(&context),
        features_(features),
        flags_(flags),
        lasting_refusal_(lasting_refusal(context)),
        single_refusal_(find_refusal(context.script_reply, false)) {}

  Reply call(const CommandSpec* spec, Args args) override {
    if (spec == nullptr)
      throw Unjudgeable{"a script calls " + show_word(args[0]) + ", which the model does not cover"};
    if (const Error* refusal = refusal_of_call(*spec)) return *refusal;
    has_written_ |= spec->has(CommandSpec::writes);
    // Without a later write, the few counts of subscribers that PUBLISH offers stand for them all.
    if (published_ && spec->has(CommandSpec::writes)) {
      context_->choices.note_sampled("a script writes after it learns how many subscribers there are");
    }
    published_ |= spec->family == Family::server && spec->name == "PUBLISH";
    if (published_ && features_.uses_subscriber_count && !context_->environment.reply_is_used)
      undetermined("the number of subscribers");
    if (features_.catches_errors && context_->environment.server_may_refuse)
      undetermined("pcall, which may hide that a call was refused");
    // From here on the reply counts against the script's own memory.
    Reply reply = context_->memory.briefly([&] { return run_command(*context_, *spec, args); });
    if (features_.reads_error_text && reply.is<Error>() && !equivalent(reply, errors::wrong_type))
      undetermined("the wording of an error");
    return reply;
  }

  // The same point comes up again and again in a loop, and a server does not change its mind within a script.
  bool choose() override {
    if (context_->affords(2)) return last_choice_ = context_->choices.pick(2) == 0;
    context_->choices.note_sampled("a script meets many points on which servers differ");
    return last_choice_;
  }

  void undetermined(std::string_view what) override {
    context_->choices.note_sampled("a script uses " + std::string(what));
  }

 private:
  const Error* refusal_of_call(const CommandSpec& spec) {
    const auto applies = [&](const Error* error) {
      return error != nullptr && refuses_call(*call_refusal_of(*error), spec, flags_, has_written_);
    };
    if (applies(lasting_refusal_)) return lasting_refusal_;
    if (!applies(single_refusal_)) return nullptr;
    // The reply shows that an ACL or a cluster refused some call, but not which.
    if (was_refused_ && !context_->affords(2)) {
      context_->choices.note_sampled("many of a script's calls may have been refused");
      return nullptr;
    }
    if (context_->choices.pick(2) == 0) return nullptr;
    was_refused_ = true;
    return single_refusal_;
  }

  Context* context_;
  ScriptFeatures features_;
  const ScriptFlags* flags_;
  const Error* lasting_refusal_;
  const Error* single_refusal_;
  bool was_refused_ = false;
  bool has_written_ = false;
  bool published_ = false;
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
                    .give_up_at = context.environment.give_up_at,
                    .collates_by_bytes = context.environment.settings->collates_by_bytes == true};
}

const Error* refusal_of_script(Context& context, const ScriptFlags* flags) {
  const Error* lasting = lasting_refusal(context);
  if (lasting != nullptr && refuses_script(*call_refusal_of(*lasting), flags)) return lasting;
  const bool in_cluster =
      context.observed != nullptr && refusal_of(*context.observed) == Refusal::not_in_cluster;
  return in_cluster && refuses_script(Refusal::not_in_cluster, flags) ? context.observed->as<Error>()
                                                                      : nullptr;
}

Reply run_hosted(Context& context, const ScriptFeatures& features, const ScriptFlags* flags,
                 const Invocation& invocation, const std::function<Reply(ScriptHost&)>& run) {
  if (const Error* refusal = refusal_of_script(context, flags)) return *refusal;
  const int database = context.keys.database();
  const Caller caller = std::exchange(context.caller, Caller::script);
  context.script_reply = std::exchange(context.observed, nullptr);
  ModelHost host(context, features, flags);
  const bool may_not_write = invocation.read_only || (flags != nullptr && flags->no_writes);
  if (may_not_write && lasting_refusal(context) != nullptr && context.holds(quirk::refuses_forbidden_write))
    host.undetermined("a write that it may not make, on a server that refuses writes");
  if (features.inspects_runtime) host.undetermined("globals that differ between releases");
  if (features.configures_json || (features.uses_json && context.environment.json_may_be_configured))
    host.undetermined("cjson, whose settings outlast the script that makes them");
  const bool clock_moves =
      caller == Caller::transaction && context.dialect.clock_frozen_in_exec != Tristate::yes;
  Reply reply = clock_moves ? context.keys.with_fresh_clock([&] { return run(host); }) : run(host);
  context.observed = std::exchange(context.script_reply, nullptr);
  context.caller = caller;
  context.keys.select(database);  // A script's SELECT ends with it.
  return reply;
}

}  // namespace redlin::model
