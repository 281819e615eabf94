// EVAL and the script cache. A cached script is a key of script_database, whose value says how it got there.
#include <algorithm>
#include <ranges>

#include "model/commands/common.h"
#include "model/commands/scripting.h"

namespace redlin::model {
namespace {

constexpr ErrorText no_such_script{"NOSCRIPT no such script is cached"};
constexpr ErrorText bad_key_count{"ERR the number of keys is invalid"};

constexpr std::string_view cached_mark = "cached";
// Stored only if the server may hold scripts from before the history, so that no key means unknown.
constexpr std::string_view flushed_mark = "flushed";

std::string cache_mark(Context& context, std::string_view sha1) {
  const auto& value = context.keys.store().read({script_database, sha1}).value;
  return value ? std::get<String>(*value).bytes() : std::string();
}

// A server evicts a script only once it holds this many, which on a shared one may be anybody's.
constexpr std::size_t scripts_kept = 500;
constexpr std::size_t sha1_size = 40;

bool may_evict(const Context& context) {
  const Tristate evicts = context.dialect.evicts_scripts;
  return (evicts != Tristate::no && context.environment.scripts_sent > scripts_kept) ||
         (evicts == Tristate::yes && context.environment.script_cache_unknown);
}

// Fixes for the rest of a transaction whether a script is cached, and returns that.
bool remember(Context& context, std::string_view sha1, bool cached) {
  // A transaction of that many scripts can evict its own.
  if (context.caller != Caller::transaction || context.queue.size() > scripts_kept) return cached;
  auto& [name, answer] = context.scripts_cached.emplace_back();
  std::ranges::copy(sha1, name.begin());
  return answer = cached;
}

// A script that may have been evicted, or loaded before the history, is cached if `choose` says so.
template <class Choice>
bool is_cached(Context& context, std::string_view sha1, Choice choose) {
  // Zeros are the usual name for a script that does not exist. Nobody can make a text with that digest.
  if (sha1.size() != sha1_size || sha1.find_first_not_of('0') == std::string_view::npos) return false;
  for (const auto& [name, answer] : std::views::reverse(context.scripts_cached)) {
    if (std::ranges::equal(name, sha1)) return answer;
  }
  const std::string mark = cache_mark(context, sha1);
  const bool open = mark == cached_mark ? may_evict(context)
                                        : mark.empty() && context.environment.script_cache_unknown &&
                                              !context.flushed_scripts;
  if (!open) return mark == cached_mark;
  return remember(context, sha1, choose());
}

const ScriptFlags* declared_flags(const Script& script) {
  return script.has_shebang ? &script.flags : nullptr;
}

std::optional<Reply> compile_error(Context& context, const Script& script) {
  if (script.error) return *script.error;
  if (!context.holds(script.portability.compiles_on(context.dialect), &script) ||
      (script.has_shebang && !context.holds(context.dialect.has_redis_7_options)))
    return Error{"ERR the script does not compile"};
  return std::nullopt;
}

void cache(Context& context, const Script& script) {
  if (may_evict(context) || context.environment.script_cache_unknown) remember(context, script.sha1, true);
  if (cache_mark(context, script.sha1) == cached_mark) return;
  context.keys.store().remember_script(script.sha1, script.source);
  context.keys.store().write({script_database, script.sha1}, {String(cached_mark)});
}

Reply run_script(Context& context, const Script& script, const Invocation& invocation) {
  return run_hosted(context, script.features, script.footprint, declared_flags(script), invocation,
                    [&](ScriptHost& host) { return sandbox().run(script, invocation, host); });
}

Reply eval(Context& context, Args args) {
  const auto invocation = parse_invocation(context, args);
  if (!invocation) return bad_key_count;
  const Script& script = sandbox().compile(args[1]);
  // A script with flags may be refused before it is compiled and cached, or after.
  const Error* refusal = context.choose.refusal_of_script(declared_flags(script));
  if (refusal != nullptr && context.choices.pick(2) == 0) return *refusal;
  if (auto error = compile_error(context, script)) return *error;
  cache(context, script);
  return run_script(context, script, *invocation);
}

Reply evalsha(Context& context, Args args) {
  if (args[1].size() != sha1_size) return no_such_script;
  const auto invocation = parse_invocation(context, args);
  if (!invocation) return bad_key_count;
  const std::string sha1 = to_lower(args[1]);
  if (!is_cached(context, sha1, [&] { return !context.choose.fails_with(no_such_script); }))
    return no_such_script;
  const auto source = context.keys.store().script_source(sha1);
  if (!source)
    throw Unjudgeable{"the history runs the script " + printable(sha1) + " but never sends its text"};
  return run_script(context, sandbox().compile(*source), *invocation);
}

Reply script_load(Context& context, Args args) {
  const Script& script = sandbox().compile(args[2]);
  if (auto error = compile_error(context, script)) return *error;
  cache(context, script);
  return bulk(script.sha1);
}

Reply script_exists(Context& context, Args args) {
  Array flags;
  for (const std::string_view sha1 : args.subspan(2)) {
    const auto either = [&] { return context.choose.flag_at(flags.size()); };
    flags.push_back(flag_reply(is_cached(context, to_lower(sha1), either)));
  }
  return flags;
}

Reply script_flush(Context& context, Args args) {
  if (!is_flush_mode(args.subspan(2))) return errors::syntax;
  context.scripts_cached.clear();
  context.flushed_scripts = true;
  Store& store = context.keys.store();
  for (const Key key : store.keys()) {
    if (key.database != script_database || cache_mark(context, key.name) != cached_mark) continue;
    store.write(key, context.environment.script_cache_unknown ? KeyState{String(flushed_mark)} : KeyState{});
  }
  return ok();
}

Reply script_kill(Context& context, Args /*args*/) {
  if (context.choose.gives(like(ok()))) throw Unjudgeable{"the model does not cover a script that is killed"};
  return context.choose.any_reply(like(Error{"UNKILLABLE"}))
      .value_or(ErrorText{"NOTBUSY no script is running"});
}

}  // namespace

Definitions script_commands() {
  return {
      {"EVAL", eval},
      {"EVAL_RO", eval},
      {"EVALSHA", evalsha},
      {"EVALSHA_RO", evalsha},
      {"SCRIPT LOAD", script_load},
      {"SCRIPT EXISTS", script_exists},
      {"SCRIPT FLUSH", script_flush},
      {"SCRIPT KILL", script_kill},
  };
}

}  // namespace redlin::model
