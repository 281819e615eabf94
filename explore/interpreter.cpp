#include "explore/interpreter.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "explore/scenario_file.h"
#include "explore/scenario_values.h"
#include "explore/shared_variables.h"
#include "explore/unread_lists.h"
#include "histories/format/anomaly_kinds.h"
#include "histories/format/files.h"
#include "lua/convert.h"
#include "lua/libraries.h"
#include "lua/redis_api.h"
#include "lua/runtime.h"
#include "lua/sealed.h"
#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::scenario {
namespace {

constexpr const char* scenario_chunk = "=scenario";
constexpr std::string_view lost_text = "LOST the connection closed before the reply came";
constexpr std::size_t message_width_max = 400;

constexpr ScriptLimits scenario_limits{.instructions_max = 200'000'000, .time_max = std::chrono::seconds(30)};
constexpr std::uint64_t request_instructions = 200;  // So a function makes a million requests at most.

struct Abandoned {};

// Takes Lua's "scenario:12: " off a message, and gives the line, or 0.
int take_location(std::string_view& message) {
  constexpr std::string_view prefix = "scenario:";
  int line = 0;
  if (!message.starts_with(prefix)) return line;
  const std::string_view rest(std::from_chars(message.begin() + prefix.size(), message.end(), line).ptr,
                              message.end());
  if (rest.starts_with(": ")) message = rest.substr(2);
  return line;
}

bool may_change_keys(const Command& command) {
  const auto* spec = find_command(command.args());
  if (spec == nullptr || !spec->has(CommandSpec::writes)) return false;
  if (spec->name == "EVAL" && command.size() > 1) return !analyze_script(command[1]).writes_nothing;
  return spec->name != "SORT" || key_uses(*spec, command.args()).size() > 1;
}

// Calls the function that this one replaced, which may have upvalues of its own, and counts its results.
int call_original(lua_State* lua) {
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
  return lua_gettop(lua);
}

int base_type(lua_State* lua) {
  luaL_checkany(lua, 1);
  lua_pushstring(lua, UnreadLists::is_placeholder(lua, 1) ? "table" : luaL_typename(lua, 1));
  return 1;
}

}  // namespace

const Reply& lost_reply() {
  static const Reply reply = Error{std::string(lost_text)};
  return reply;
}

class Interpreter::Implementation final : ScriptHost {
 public:
  explicit Implementation(ScenarioFile file) : source(std::move(file)) {
    try {
      const auto failure = runtime_.run({.host = this}, [&](lua_State* lua) {
        open_globals(lua);
        if (!lua::compile_chunk(lua, source.text(), scenario_chunk)) lua::raise_top(lua);
        chunk_ = luaL_ref(lua, LUA_REGISTRYINDEX);
        push_scenario(lua);
        table = read_scenario_table(lua, source);
      });
      if (failure) throw input_error(*failure);
    } catch (const ScriptLimitReached& limit) {
      throw InputError(source.path(), 1, fmt::format("before it returned its table, {}", limit.what()));
    }
  }

  TaskEnd run_task(std::size_t index, const Responder& responder) {
    const Task& task = table.tasks[index];
    return run(&task, responder, [&](lua_State* lua) {
      push_task(lua, task);
      return 0;
    });
  }

  TaskEnd observe(Observer observer, const Responder& responder, std::span<const TaskEnd> endings) {
    observer_ = observer;
    return run(nullptr, responder, [&](lua_State* lua) {
      lua_getfield(lua, -1, field_of(observer));
      if (observer != Observer::check) return 0;
      push_per_client(lua, endings, [&](const TaskEnd& ending) {
        if (ending.kind == TaskEnd::Kind::died) return lua_pushnil(lua);
        push_encoded(lua, ending.result);
      });
      push_per_client(lua, endings, [&](const TaskEnd& ending) {
        lua_pushboolean(lua, ending.kind == TaskEnd::Kind::died ? 1 : 0);
      });
      return 2;
    });
  }

  ScenarioFile source;
  ScenarioTable table;
  std::map<std::string, std::string> scripts_by_sha1;
  bool used_random = false;
  UnreadLists unread_lists;
  // These catch the error by which a function would show that it has read a placeholder.
  const bool hides_errors = source.text().find("xpcall") != std::string::npos ||
                            source.text().find("coroutine") != std::string::npos;

 private:
  using RequestKind = TaskRequest::Kind;

  // We replace redis.call.
  Reply call(const CommandSpec* /*spec*/, Args /*args*/, Protocol /*protocol*/) override { std::abort(); }
  void undetermined(std::string_view what) override { used_random |= what == "math.random"; }

  template <int (Implementation::*Method)(lua_State*)>
  static int bound(lua_State* lua) {
    return (static_cast<Implementation*>(lua::Runtime::of(lua).current().host)->*Method)(lua);
  }

  void open_globals(lua_State* lua) {
    lua::open_libraries(lua);
    lua::set_functions(lua, {{"assert", bound<&Implementation::base_assert>},
                             {"error", bound<&Implementation::base_error>},
                             {"pcall", bound<&Implementation::base_pcall>},
                             {"type", base_type},
                             {"print", [](lua_State*) { return 0; }}});
    lua_getfield(lua, -1, "cmsgpack");
    lua::unseal(lua, lua_gettop(lua));
    lua::set_functions(lua, {{"pack", bound<&Implementation::msgpack_pack>}});
    lua_pop(lua, 1);
    lua_newtable(lua);
    lua::add_redis_helpers(lua);
    lua::add_redis_log(lua);
    lua::set_functions(lua, {{"call", bound<&Implementation::redis_call<true>>},
                             {"pcall", bound<&Implementation::redis_call<false>>},
                             {"sha1hex", bound<&Implementation::redis_sha1hex>}});
    lua::seal(lua);
    lua_setfield(lua, -2, "redis");
    lua_newtable(lua);
    lua::set_functions(lua, {{"script", bound<&Implementation::redlin_script>},
                             {"sleep", bound<&Implementation::redlin_sleep>},
                             {"client", bound<&Implementation::redlin_client>},
                             {"now", bound<&Implementation::redlin_local<RequestKind::now>>},
                             {"get", bound<&Implementation::redlin_local<RequestKind::get>>},
                             {"set", bound<&Implementation::redlin_local<RequestKind::set>>},
                             {"add", bound<&Implementation::redlin_local<RequestKind::add>>},
                             {"reach", bound<&Implementation::redlin_local<RequestKind::reach>>},
                             {"fields", fields_of_list},
                             {"sorted", sorted_list}});
    lua::seal(lua);
    lua_setfield(lua, -2, "redlin");
  }

  // Runs the file, and pushes what it returns.
  void push_scenario(lua_State* lua) {
    responder_ = nullptr;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, chunk_);
    lua_newtable(lua);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -2, "_G");
    lua_createtable(lua, 0, 1);
    lua_pushvalue(lua, LUA_GLOBALSINDEX);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
    lua_setfenv(lua, -2);
    lua_call(lua, 0, 1);
  }

  // With the scenario on top of the stack.
  static void push_task(lua_State* lua, const Task& task) {
    lua_getfield(lua, -1, "clients");
    luaL_checktype(lua, -1, LUA_TTABLE);
    lua_rawgeti(lua, -1, static_cast<int>(task.client) + 1);
    lua_remove(lua, -2);
    if (!lua_istable(lua, -1)) return;
    lua_rawgeti(lua, -1, static_cast<int>(task.position) + 1);
    lua_remove(lua, -2);
  }

  // With the scenario on top of the stack. Keeps a snapshot of the globals, and of the variables of each
  // function that may run after the one that is about to. None runs after the check.
  void snapshot_variables_of_others(lua_State* lua) {
    lua_newtable(lua);
    const int roots = lua_gettop(lua);
    if (task_ != nullptr || observer_ != Observer::check) {
      lua_pushvalue(lua, roots - 1);
      for (const Task& task : table.tasks) {
        if (&task == task_) continue;
        push_task(lua, task);
        lua_rawseti(lua, roots, static_cast<int>(lua_objlen(lua, roots)) + 1);
      }
      for (const Observer later : {Observer::invariant, Observer::check}) {
        lua_getfield(lua, -1, field_of(later));
        lua_setfield(lua, roots, field_of(later));
      }
      lua_rawgeti(lua, LUA_REGISTRYINDEX, chunk_);
      lua_getfenv(lua, -1);
      lua_setfield(lua, roots, "_G");
      lua_settop(lua, roots);
    }
    take_snapshot(lua);
    luaL_unref(lua, LUA_REGISTRYINDEX, std::exchange(snapshot_, luaL_ref(lua, LUA_REGISTRYINDEX)));
  }

  void refuse_shared_variables() {
    std::optional<std::string> name;
    runtime_.run({}, [&](lua_State* lua) {
      lua_rawgeti(lua, LUA_REGISTRYINDEX, snapshot_);
      // Another function can look for a new global only through _G: plainly reading it is an error.
      if (lua_istable(lua, -1))
        name = find_changed_variable(lua, source.text().find("_G") != std::string::npos);
    });
    if (!name) return;
    throw InputError(
        source.path(), static_cast<std::uint64_t>(source.line_of(*name)),
        fmt::format("{} changes `{}`, but each call of a function gets its own copy of the "
                    "file's variables; share it with redlin.set and redlin.add, return it to `check` "
                    "as a result, or declare it inside the function",
                    to_lower(who()), printable(*name)));
  }

  // Pushes a table in the table of `clients`.
  void push_per_client(lua_State* lua, std::span<const TaskEnd> endings,
                       const std::function<void(const TaskEnd&)>& push) {
    lua_newtable(lua);
    for (std::size_t i = 0; i < endings.size(); ++i) {
      const auto [client, position, shared] = table.tasks[i];
      if (shared && position == 0) lua_newtable(lua);
      push(endings[i]);
      if (shared) lua_rawseti(lua, -2, static_cast<int>(position) + 1);
      if (i + 1 == table.tasks.size() || table.tasks[i + 1].client != client)
        lua_rawseti(lua, -2, static_cast<int>(client) + 1);
    }
  }

  // `prepare` pushes a function of the scenario and its arguments, and counts the arguments. A run that reads
  // a placeholder starts again, with the same replies.
  TaskEnd run(const Task* task, const Responder& responder, const std::function<int(lua_State*)>& prepare) {
    std::vector<Reply> replies;
    std::size_t next = 0;
    const Responder remembering = [&](const TaskRequest& request) -> std::optional<Reply> {
      if (next < replies.size()) return replies[next++];
      auto reply = responder(request);
      if (reply) replies.push_back(*reply);
      next = replies.size();
      return reply;
    };
    for (;; next = 0) {
      if (auto ending = run_once(task, remembering, prepare)) return *std::move(ending);
    }
  }

  [[nodiscard]] bool has_read_placeholder() const {
    return unread_lists.reader_count() != readers_before_run_;
  }

  std::optional<TaskEnd> run_once(const Task* task, const Responder& responder,
                                  const std::function<int(lua_State*)>& prepare) {
    task_ = task;
    assertion_failure_.clear();
    unread_lists.begin_run();
    readers_before_run_ = unread_lists.reader_count();
    TaskEnd ending;
    std::optional<lua::Failure> failure;
    const int seed = task != nullptr ? static_cast<int>(task - table.tasks.data()) + 1 : 0;
    try {
      failure = runtime_.run(
          {.host = this, .releases = release::redis_7_2, .random_seed = seed}, [&](lua_State* lua) {
            push_scenario(lua);
            snapshot_variables_of_others(lua);
            const int arguments = prepare(lua);
            responder_ = &responder;
            lua_call(lua, arguments, 1);
            if (task == nullptr && observer_ != Observer::setup && lua_isboolean(lua, -1) &&
                lua_toboolean(lua, -1) == 0) {
              raise_at(lua, source, field_of(observer_), assertion_failure_ = "it returned false");
            }
            // Only the check sees a result.
            if (task == nullptr || !table.has_observer[static_cast<std::size_t>(Observer::check)]) return;
            ending.result_text = text_of_value(lua);
            ending.result = pop_encoded(lua);
          });
    } catch (const Abandoned&) {
      ending.kind = TaskEnd::Kind::abandoned;
    } catch (const ScriptLimitReached& limit) {
      throw ScriptLimitReached(fmt::format("{} may never end: {}", to_lower(who()), limit.what()));
    }
    if (failure) unread_lists.note_error(failure->message);
    if (has_read_placeholder()) return std::nullopt;
    // A task is abandoned once at each of its requests, so this also finds a change that it later takes back.
    refuse_shared_variables();
    return failure ? failed_ending(*failure) : ending;
  }

  [[nodiscard]] std::string who() const {
    if (task_ == nullptr) return fmt::format("The {}", field_of(observer_));
    if (!task_->shares_connection) return fmt::format("Client {}", task_->client + 1);
    return fmt::format("Task {} of client {}", task_->position + 1, task_->client + 1);
  }

  [[nodiscard]] InputError input_error(const lua::Failure& failure) const {
    std::string_view message = failure.message;
    const int line = take_location(message);
    return {source.path(), static_cast<std::uint64_t>(std::max(line != 0 ? line : failure.line, 1)),
            printable(message, message_width_max)};
  }

  // An assert, an error() or a client's uncaught Redis error is a failure of the scenario. Any other Lua
  // error is a bug in the file.
  [[nodiscard]] TaskEnd failed_ending(const lua::Failure& failure) const {
    if (task_ != nullptr && failure.message.find(lost_text) != std::string::npos)
      return {.kind = TaskEnd::Kind::died};
    const bool asserted = !assertion_failure_.empty() && failure.message.ends_with(assertion_failure_);
    const bool counts =
        task_ != nullptr ? asserted || failure.is_reply : asserted && observer_ != Observer::setup;
    if (!counts || responder_ == nullptr) throw input_error(failure);
    return {.kind = TaskEnd::Kind::failed,
            .assertion_failure = {
                asserted ? kinds::assertion_failed : kinds::uncaught_error,
                fmt::format("{} {} at {}", who(), asserted ? "failed" : "did not catch an error",
                            input_error(failure).what())}};
  }

  Reply ask(lua_State* lua, TaskRequest& request) {
    if (responder_ == nullptr)
      lua::raise(lua, "only setup, clients, invariant and check can call Redis, sleep or use shared state");
    lua_Debug caller{};
    for (int level = 1; request.line <= 0 && lua_getstack(lua, level, &caller) != 0; ++level) {
      lua_getinfo(lua, "l", &caller);
      request.line = caller.currentline;
    }
    runtime_.charge(lua, request_instructions);
    runtime_.count_written(lua, request.command.args());
    auto reply = runtime_.guarded(lua, [&] {
      auto given = has_read_placeholder() ? std::nullopt : (*responder_)(request);
      if (!given) throw Abandoned();
      return std::move(*given);
    });
    runtime_.restart_clock();
    return reply;
  }

  template <bool RaisesErrors>
  int redis_call(lua_State* lua) {
    const Command command(lua::to_command(lua));
    if (lua_gettop(lua) == 0) lua::raise(lua, "redis.call needs a command");
    for (int i = 1; command.size() == 0; ++i) {
      if (lua_isstring(lua, i) == 0)
        lua::raise(lua, fmt::format("argument {} of the command is {}, not a string or a number", i,
                                    luaL_typename(lua, i)));
    }
    if (task_ == nullptr && observer_ == Observer::invariant && may_change_keys(command)) {
      lua::raise(lua, fmt::format("the invariant may only read, but {} may write", to_upper(command[0])));
    }
    TaskRequest request{.command = command};
    const auto reply = ask(lua, request);
    unread_lists.push(lua, request, reply);
    if (RaisesErrors && reply.is<Error>()) lua::raise_top(lua);
    return 1;
  }

  std::string remember_script(std::string_view text) {
    constexpr std::size_t scripts_max = 4096;
    auto sha1 = sha1_hex(text);
    if (scripts_by_sha1.size() < scripts_max && text.size() <= resp_line_bytes_max)
      scripts_by_sha1.try_emplace(sha1, text);
    return sha1;
  }

  int redis_sha1hex(lua_State* lua) {
    lua::push(lua, remember_script(lua::check_view(lua, 1)));
    return 1;
  }

  int redlin_script(lua_State* lua) {
    const std::string name(lua::check_view(lua, 1));
    std::string problem;
    const std::string* text = nullptr;
    try {
      text = &source.script(name);
    } catch (const std::runtime_error& error) {
      problem = error.what();
    }
    if (text == nullptr) lua::raise(lua, problem);
    if (responder_ != nullptr || table.tasks.empty()) remember_script(*text);
    lua::push(lua, *text);
    return 1;
  }

  int redlin_sleep(lua_State* lua) {
    const double ms = luaL_checknumber(lua, 1);
    luaL_argcheck(lua, ms >= 0 && ms <= sleep_ms_max, 1, "milliseconds from 0 to 2^31 - 1 expected");
    if (task_ == nullptr && observer_ == Observer::invariant) lua::raise(lua, "the invariant cannot sleep");
    TaskRequest request{.kind = RequestKind::sleep, .sleep_ms = static_cast<std::int64_t>(std::ceil(ms))};
    if (ms > 0) ask(lua, request);
    return 0;
  }

  template <RequestKind Kind>
  int redlin_local(lua_State* lua) {
    const std::string name(Kind == RequestKind::now ? "" : lua::check_view(lua, 1));
    lua_settop(lua, 2);
    const std::string value = pop_encoded(lua);
    if (Kind == RequestKind::add) luaL_argcheck(lua, parse_integer(value), 2, "a whole number expected");
    if ((Kind == RequestKind::set || Kind == RequestKind::add) && task_ == nullptr &&
        observer_ == Observer::invariant)
      lua::raise(lua, "the invariant may only read");
    if (Kind == RequestKind::reach && responder_ != nullptr && std::ranges::count(table.reachable, name) == 0)
      lua::raise(lua, show_word(name) + " is not in the scenario's `reachable`");
    TaskRequest request{.kind = Kind, .command = {name, value}};
    const Reply reply = ask(lua, request);
    if (const auto* error = reply.as<Error>()) lua::raise(lua, error->text);
    push_encoded(lua, reply.is<Bulk>() ? std::string_view(reply.as<Bulk>()->bytes) : "");
    return 1;
  }

  int base_pcall(lua_State* lua) {
    const int results = call_original(lua);
    if (lua_toboolean(lua, 1) == 0 && lua_type(lua, 2) == LUA_TSTRING)
      unread_lists.note_error(lua::to_view(lua, 2));
    return results;
  }

  int msgpack_pack(lua_State* lua) {
    for (int index = lua_gettop(lua); index > 0; --index) unread_lists.note_use_of(lua, index);
    return call_original(lua);
  }

  int redlin_client(lua_State* lua) {
    if (task_ == nullptr || responder_ == nullptr)
      lua::raise(lua, "redlin.client() works only inside a client");
    lua_pushinteger(lua, task_->client + 1);
    return 1;
  }

  // Notes the text of the error at index 1, by which failed_ending() knows it.
  void note_assertion_failure(lua_State* lua) {
    const bool has_text = lua_type(lua, 1) == LUA_TSTRING && lua_objlen(lua, 1) > 0;
    if (lua_istable(lua, 1)) {
      lua_getfield(lua, 1, "err");
      assertion_failure_ = lua_isstring(lua, -1) != 0 ? "" : "unknown error";
      lua_pop(lua, 1);
    } else {
      assertion_failure_ = has_text || lua_isnumber(lua, 1) != 0 ? lua::to_view(lua, 1) : "assertion failed";
      lua_settop(lua, std::max(lua_gettop(lua), 1));
      lua::push(lua, assertion_failure_);
      lua_replace(lua, 1);
    }
  }

  int base_error(lua_State* lua) {
    note_assertion_failure(lua);
    return lua::call_replaced(lua);
  }

  int base_assert(lua_State* lua) {
    if (lua_toboolean(lua, 1) != 0) return lua_gettop(lua);
    lua_settop(lua, 2);
    lua_remove(lua, 1);
    note_assertion_failure(lua);
    lua::raise_top(lua);
  }

  lua::Runtime runtime_{scenario_limits};
  int chunk_ = LUA_NOREF;
  int snapshot_ = LUA_NOREF;

  // Of the function that is running. The responder is null while the file itself runs.
  const Task* task_ = nullptr;
  Observer observer_ = Observer::setup;
  const Responder* responder_ = nullptr;
  std::size_t readers_before_run_ = 0;
  std::string assertion_failure_;  // What it last gave to assert or error.
};

Interpreter::Interpreter(ScenarioFile source) : state_(std::make_unique<Implementation>(std::move(source))) {}

Interpreter::~Interpreter() = default;

const ScenarioFile& Interpreter::source() const { return state_->source; }

std::span<const Task> Interpreter::tasks() const { return state_->table.tasks; }

bool Interpreter::has(Observer observer) const {
  return state_->table.has_observer.at(static_cast<std::size_t>(observer));
}

TaskEnd Interpreter::run_task(std::size_t task, const Responder& responder) {
  return state_->run_task(task, responder);
}

std::optional<AssertionFailure> Interpreter::observe(Observer observer, const Responder& responder,
                                                     std::span<const TaskEnd> endings) {
  if (!has(observer)) return std::nullopt;
  auto ending = state_->observe(observer, responder, endings);
  if (ending.kind != TaskEnd::Kind::failed) return std::nullopt;
  return std::move(ending.assertion_failure);
}

std::optional<std::string> Interpreter::script_with_sha1(std::string_view sha1) const {
  const auto found = state_->scripts_by_sha1.find(to_lower(sha1));
  if (found == state_->scripts_by_sha1.end()) return std::nullopt;
  return found->second;
}

std::string Interpreter::place_of(const TaskRequest& request, const std::optional<SourceLine>& script) const {
  const std::string sent = fmt::format("{}:{}", printable(source().path()), request.line);
  if (!script) return "at " + sent;
  const auto found = source().locate(*script);
  return found ? "at " + *found : fmt::format("at line {} of the script that {} runs", script->number, sent);
}

std::span<const std::string> Interpreter::points_to_reach() const { return state_->table.reachable; }

bool Interpreter::reads_order(const TaskRequest& request) const {
  return state_->hides_errors || state_->unread_lists.is_read(request);
}

void Interpreter::note_unordered(const Array& rows) { state_->unread_lists.note_unordered(rows); }

std::size_t Interpreter::order_reader_count() const { return state_->unread_lists.reader_count(); }

std::set<std::string> Interpreter::incompleteness() const {
  if (!state_->used_random) return {};
  return {"math.random gave only one sequence of numbers; use redlin.client() for unique values"};
}

}  // namespace redlin::scenario
