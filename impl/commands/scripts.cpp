// EVAL and the script cache.
#include "impl/client/client.h"
#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "impl/commands/scripting.h"

namespace redlin::impl {
namespace {

void eval(const HandlerCall& call) {
  const auto invocation = script_invocation(call);
  if (!invocation) return;
  ScriptRun run(call);
  const Script* script = run.compile(call.args[1]);
  if (script == nullptr) return;
  // A step with a script that is not yet cached always has every lock.
  if (call.keys.locks.covers_all()) call.client.shared.scripts.add(*script, /*pinned=*/false);
  run.run(*script, *invocation);
}

void evalsha(const HandlerCall& call) {
  constexpr std::string_view no_script = "NOSCRIPT No matching script. Please use EVAL.";
  constexpr std::size_t sha1_digits = 40;
  if (call.args[1].size() != sha1_digits) return call.out.error(no_script);
  const auto invocation = script_invocation(call);
  if (!invocation) return;
  const CachedScript* cached = call.client.shared.scripts.by_sha1(call.args[1]);
  if (cached == nullptr) return call.out.error(no_script);
  ScriptRun run(call);
  if (const Script* script = run.compile(cached->source)) run.run(*script, *invocation);
}

void script_load(const HandlerCall& call) {
  ScriptRun run(call);
  const Script* script = run.compile(call.args[2]);
  if (script == nullptr) return;
  call.client.shared.scripts.add(*script, /*pinned=*/true);
  call.out.bulk(script->sha1);
}

void script_exists(const HandlerCall& call) {
  call.out.array(call.args.size() - 2);
  for (const std::string_view sha1 : call.args.subspan(2)) {
    call.out.boolean(call.client.shared.scripts.by_sha1(sha1) != nullptr);
  }
}

void script_flush(const HandlerCall& call) {
  if (!has_flush_mode(call, 2)) return call.out.error("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
  call.client.shared.scripts.clear_scripts();
  call.out.ok();
}

// It runs under every lock, so by then no script does: an endless one is stopped by its own limits.
void script_kill(const HandlerCall& call) { call.out.error("NOTBUSY No scripts in execution right now."); }

}  // namespace

Bindings script_commands() {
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

}  // namespace redlin::impl
