#include "model/commands/scripting.h"

#include "model/commands/common.h"
#include "model/refusal.h"

namespace redlin::model {
namespace {

class ModelHost final : public ScriptHost {
 public:
  ModelHost(Context& context, const ScriptHabits& habits)
      : context_(&context),
        habits_(habits),
        refusal_(context.script_reply != nullptr ? refusal_inside(*context.script_reply) : nullptr) {}

  Reply call(const CommandSpec* spec, Args args) override {
    if (spec == nullptr)
      throw Unjudgeable{"a script calls " + show_word(args[0]) + ", which the model does not cover"};
    if (refusal_ != nullptr && is_refused(*spec)) return *refusal_;
    // Without a later write, the few counts of subscribers that PUBLISH offers stand for them all.
    if (published_ && spec->has(CommandSpec::writes)) {
      context_->choices.note_sampled("a script writes after it learns how many subscribers there are");
    }
    published_ |= spec->family == Family::server && spec->name == "PUBLISH";
    if (published_ && habits_.uses_subscriber_count && !context_->situation.reply_is_used)
      undetermined("the number of subscribers");
    if (habits_.catches_errors && context_->situation.server_may_refuse)
      undetermined("pcall, which may hide that a call was refused");
    // From here on the reply counts against the script's own memory.
    Reply reply = context_->memory.briefly([&] { return run_command(*context_, *spec, args); });
    if (habits_.reads_error_text && reply.is<Error>() && !equivalent(reply, errors::wrong_type))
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
  // The reply shows that some call was refused, but not which. An ACL or a cluster may refuse any call. The
  // other causes stop only writes, and only in a script that has not written yet.
  bool is_refused(const CommandSpec& spec) {
    const bool any_call = refusal_->code() == "ERR" || refusal_->code() == "NOPERM";
    if (!any_call && !spec.has(CommandSpec::writes)) return false;
    if (!any_call && refusing_) return true;
    if (refusals_ >= 1 && !context_->affords(2)) {
      context_->choices.note_sampled("many of a script's calls may have been refused");
      return false;
    }
    refusing_ = context_->choices.pick(2) == 1;
    refusals_ += refusing_ ? 1 : 0;
    return refusing_;
  }

  Context* context_;
  ScriptHabits habits_;
  const Error* refusal_;
  bool refusing_ = false;
  int refusals_ = 0;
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
                    .give_up_at = context.situation.give_up_at,
                    .collates_by_bytes = context.situation.settings->collates_by_bytes == true};
}

Reply run_hosted(Context& context, const ScriptHabits& habits, const std::function<Reply(ScriptHost&)>& run) {
  // A script with flags is refused after it is cached, and before it starts.
  if (context.observed != nullptr && is_refusal(*context.observed) && context.choices.pick(2) == 1)
    return *context.observed;
  const int database = context.keys.database();
  const Caller caller = std::exchange(context.caller, Caller::script);
  context.script_reply = std::exchange(context.observed, nullptr);
  ModelHost host(context, habits);
  if (habits.inspects_runtime) host.undetermined("globals that differ between releases");
  if (habits.configures_json || (habits.uses_json && context.situation.json_may_be_configured))
    host.undetermined("cjson, whose settings outlast the script that makes them");
  const bool clock_moves = caller == Caller::transaction && context.dialect.clock_frozen_in_exec != Fact::yes;
  Reply reply = clock_moves ? context.keys.with_fresh_clock([&] { return run(host); }) : run(host);
  context.observed = std::exchange(context.script_reply, nullptr);
  context.caller = caller;
  context.keys.select(database);  // A script's SELECT ends with it.
  return reply;
}

}  // namespace redlin::model
