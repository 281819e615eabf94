#include "lua/redis_api.h"

#include <string>

#include <fmt/core.h>

#include "lua/convert.h"
#include "lua/runtime.h"
#include "protocol/text.h"

namespace redlin::lua {
namespace {

// A script can return an error's text as a plain string, so each release's wording must be exact.
struct CallError {
  std::string_view redis;
  std::string_view valkey = redis;
  std::string_view redis_6_2 = redis;
};
constexpr CallError no_command{"Please specify at least one argument for this redis lib call",
                               "Please specify at least one argument for this call",
                               "Please specify at least one argument for redis.call()"};
constexpr CallError bad_argument{"Lua redis lib command arguments must be strings or integers",
                                 "Command arguments must be strings or integers",
                                 "Lua redis() command arguments must be strings or integers"};
constexpr CallError unknown_command{"Unknown Redis command called from script",
                                    "Unknown command called from script",
                                    "Unknown Redis command called from Lua script"};
constexpr CallError wrong_count{"Wrong number of args calling Redis command from script",
                                "Wrong number of args calling command from script",
                                "Wrong number of args calling Redis command From Lua script"};
constexpr CallError not_in_scripts{"This Redis command is not allowed from script",
                                   "This Valkey command is not allowed from script",
                                   "This Redis command is not allowed from scripts"};
constexpr CallError read_only_script{"Write commands are not allowed from read-only scripts."};
constexpr CallError bad_helper_arguments{"wrong number or type of arguments"};

// The dialect is asked only if the script can see the text.
std::string refusal_text(lua_State* lua, const CallError& refusal, bool visible) {
  auto& runtime = Runtime::of(lua);
  if (visible && runtime.behaves_like(lua, release::redis_6_2)) {
    lua_Debug caller{};
    if (lua_getstack(lua, 1, &caller) == 0 || lua_getinfo(lua, "Sl", &caller) == 0)
      return std::string(refusal.redis_6_2);
    return fmt::format("{}: {}: {}", caller.source, caller.currentline, refusal.redis_6_2);
  }
  const bool valkey = visible && runtime.behaves_like(lua, release::valkey_9_1);
  return fmt::format("ERR {}", valkey ? refusal.valkey : refusal.redis);
}

// Later releases let scripts call the commands that wait, which then answer at once.
bool is_allowed_in_scripts_now(lua_State* lua, const CommandSpec& spec) {
  auto& runtime = Runtime::of(lua);
  if (spec.name == "WAITAOF") return runtime.behaves_like(lua, release::since_7_4);
  return (spec.has(CommandSpec::blocking) || spec.name == "WAIT") &&
         runtime.behaves_like(lua, release::since_7_2);
}

const CallError* find_refusal(lua_State* lua, Args args, const CommandSpec* spec) {
  if (args.empty()) return lua_gettop(lua) == 0 ? &no_command : &bad_argument;
  auto& runtime = Runtime::of(lua);
  if (spec == nullptr) {
    if (is_unmodelled(args)) return nullptr;
    if (find_command(args) == nullptr && may_be_extension(args[0]))
      runtime.undetermined(lua, "a command that may be a module's");
    return &unknown_command;
  }
  if (!spec->accepts_count(args.size())) return &wrong_count;
  if (spec->has(CommandSpec::no_script) && !is_allowed_in_scripts_now(lua, *spec)) return &not_in_scripts;
  const bool refused =
      runtime.current().read_only && (spec->has(CommandSpec::writes) || spec->has(CommandSpec::publishes));
  return refused ? &read_only_script : nullptr;
}

// With {err = text} on top of the stack. Redis 6.2 raises the text alone; the dialect is asked here only if
// a pcall can see the difference.
[[noreturn]] void raise_error_table(lua_State* lua) {
  auto& runtime = Runtime::of(lua);
  if (runtime.current().catchers > 0 && runtime.behaves_like(lua, release::redis_6_2))
    lua_getfield(lua, -1, "err");
  raise_top(lua);
}

// Redis 7 marks the error of a command that it has already counted, and a script can see the mark.
void mark_as_counted(lua_State* lua) {
  if (!Runtime::of(lua).behaves_like(lua, release::since_7_0)) return;
  lua_pushboolean(lua, 1);
  lua_setfield(lua, -2, "ignore_error_stats_update");
}

int call_command(lua_State* lua, bool raises) {
  auto& runtime = Runtime::of(lua);
  const auto& run = runtime.current();
  const bool error_is_visible = !raises || run.catchers > 0;
  const auto args = to_command(lua);
  const auto* spec = find_command(args);
  if (spec != nullptr && args.size() > 1 && is_container(*spec)) spec = nullptr;
  if (const auto* refusal = find_refusal(lua, args, spec)) {
    push_field_table(lua, "err", refusal_text(lua, *refusal, error_is_visible));
    if (error_is_visible && !args.empty()) mark_as_counted(lua);
    if (raises) raise_error_table(lua);
    return 1;
  }
  // A command may take any time, so it is charged enough that the clock is read every few commands.
  constexpr std::uint64_t command_instructions = 25;
  runtime.charge(lua, command_instructions);
  if (spec != nullptr && spec->has(CommandSpec::writes)) runtime.count_written(lua, args);
  const auto reply = runtime.guarded(lua, [&] { return run.host->call(spec, args, run.protocol); });
  push_reply(lua, reply);
  if (error_is_visible && reply.is<Error>()) mark_as_counted(lua);
  if (!raises || !reply.is<Error>()) return 1;
  if (run.catchers > 0) raise_error_table(lua);
  return runtime.fail_script(lua);
}

int redis_call(lua_State* lua) { return call_command(lua, true); }
int redis_pcall(lua_State* lua) { return call_command(lua, false); }

int redis_setresp(lua_State* lua) {
  if (lua_gettop(lua) != 1) raise_redis_error(lua, "redis.setresp() requires one argument.");
  const auto version = lua_tointeger(lua, 1);
  if (version != 2 && version != 3) raise_redis_error(lua, "RESP version must be 2 or 3.");
  Runtime::of(lua).current().protocol = version == 3 ? Protocol::resp3 : Protocol::resp2;
  return 0;
}

// Replication is outside the model, so only the arguments matter.
int redis_set_repl(lua_State* lua) {
  if (lua_gettop(lua) != 1) raise_redis_error(lua, "redis.set_repl() requires one argument.");
  if (lua_tointeger(lua, 1) < 0 || lua_tointeger(lua, 1) > 3) {
    raise_redis_error(lua, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
  }
  return 0;
}

int redis_acl_check_cmd(lua_State* lua) {
  const auto args = to_command(lua);
  if (find_command(args) == nullptr && !is_unmodelled(args)) {
    raise_redis_error(lua, "Invalid command passed to redis.acl_check_cmd()");
  }
  Runtime::of(lua).undetermined(lua, "the user's permissions");
  lua_pushboolean(lua, 1);
  return 1;
}

int redis_log(lua_State* lua) {
  if (lua_gettop(lua) < 2) raise_redis_error(lua, "redis.log() requires two arguments or more.");
  if (lua_isnumber(lua, 1) == 0) raise_redis_error(lua, "First argument must be a number (log level).");
  if (lua_tointeger(lua, 1) < 0 || lua_tointeger(lua, 1) > 3) raise_redis_error(lua, "Invalid debug level.");
  return 0;
}

int redis_sha1hex(lua_State* lua) {
  if (lua_gettop(lua) != 1) raise_redis_error(lua, "wrong number of arguments");
  push(lua, sha1_hex(to_view(lua, 1)));
  return 1;
}

// Redis 7 makes sure that there is a code, and then a message.
std::string with_error_code(std::string_view text) {
  text = text.substr(0, text.find('\0'));
  if (text.starts_with('-')) text.remove_prefix(1);
  const auto space = text.find(' ');
  const bool has_code = space != std::string_view::npos;
  auto message = has_code ? text.substr(space + 1) : text;
  message.remove_prefix(std::min(message.find_first_not_of("\r\n"), message.size()));
  return fmt::format("{} {}", has_code ? text.substr(0, space) : "ERR",
                     message.substr(0, message.find_last_not_of("\r\n") + 1));
}

int reply_from_text(lua_State* lua, bool is_error) {
  if (lua_gettop(lua) != 1 || lua_type(lua, 1) != LUA_TSTRING) {
    push_field_table(lua, "err", refusal_text(lua, bad_helper_arguments, true));
    return 1;
  }
  const auto text = to_view(lua, 1);
  const auto coded = is_error ? with_error_code(text) : std::string(text);
  const bool recoded = coded != text && Runtime::of(lua).behaves_like(lua, release::since_7_0);
  push_field_table(lua, is_error ? "err" : "ok", recoded ? coded : text);
  return 1;
}

void set_numbers(lua_State* lua, std::initializer_list<std::pair<const char*, int>> numbers) {
  for (const auto& [name, number] : numbers) {
    lua_pushinteger(lua, number);
    lua_setfield(lua, -2, name);
  }
}

int push_true(lua_State* lua) {
  lua_pushboolean(lua, 1);
  return 1;
}

int push_false(lua_State* lua) {
  lua_pushboolean(lua, 0);
  return 1;
}

}  // namespace

void add_redis_calls(lua_State* lua) {
  set_functions(lua, {{"call", redis_call},
                      {"pcall", redis_pcall},
                      {"setresp", redis_setresp},
                      {"set_repl", redis_set_repl},
                      {"acl_check_cmd", redis_acl_check_cmd},
                      {"replicate_commands", push_true},
                      {"breakpoint", push_false},
                      {"debug", [](lua_State*) { return 0; }}});
  set_numbers(lua,
              {{"REPL_NONE", 0}, {"REPL_AOF", 1}, {"REPL_SLAVE", 2}, {"REPL_REPLICA", 2}, {"REPL_ALL", 3}});
}

void add_redis_helpers(lua_State* lua) {
  set_functions(lua, {{"error_reply", [](lua_State* caller) { return reply_from_text(caller, true); }},
                      {"status_reply", [](lua_State* caller) { return reply_from_text(caller, false); }},
                      {"sha1hex", redis_sha1hex}});
}

void add_redis_log(lua_State* lua) {
  set_functions(lua, {{"log", redis_log}});
  set_numbers(lua, {{"LOG_DEBUG", 0}, {"LOG_VERBOSE", 1}, {"LOG_NOTICE", 2}, {"LOG_WARNING", 3}});
}

bool push_server_version(lua_State* lua, std::string_view name) {
  if (!name.starts_with("REDIS_VERSION") && !name.starts_with("VALKEY_VERSION") && name != "SERVER_NAME")
    return false;
  Runtime::of(lua).undetermined(lua, "the server's version");
  if (name == "REDIS_VERSION") {
    push(lua, "7.0.15");
  } else if (name == "REDIS_VERSION_NUM") {
    lua_pushinteger(lua, 0x07'00'0F);
  } else {
    lua_pushnil(lua);
  }
  return true;
}

void raise_redis_error(lua_State* lua, std::string_view message) {
  push_field_table(lua, "err", fmt::format("ERR {}", message));
  raise_error_table(lua);
}

}  // namespace redlin::lua
