#include "lua/sandbox.h"

#include <algorithm>
#include <functional>

#include <fmt/core.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include "lua/comparisons.h"
#include "lua/convert.h"
#include "lua/functions.h"
#include "lua/libraries.h"
#include "lua/redis_api.h"
#include "lua/runtime.h"
#include "lua/sealed.h"
#include "lua/shebang.h"
#include "lua/tokens.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// The cache is emptied when it passes either limit.
constexpr std::size_t cached_sources_max = 8192;
constexpr std::size_t cached_bytes_max = std::size_t{32} << 20U;

// References are into Lua's registry.
struct CompiledScript : Script {
  int function = LUA_NOREF;
};
struct CompiledLibrary : Library {
  mutable int callbacks = LUA_NOREF;
  mutable std::uint64_t fresh_state = 0;
  mutable bool needs_reload = false;  // A call may have left something in its variables.
};

template <class Entry>
using SourceCache =
    boost::unordered_flat_map<std::string_view, std::unique_ptr<Entry>, std::hash<std::string_view>>;

void push_arguments(lua_State* lua, Args arguments) {
  lua_createtable(lua, static_cast<int>(arguments.size()), 0);
  for (int index = 0; const auto argument : arguments) {
    lua::push(lua, argument);
    lua_rawseti(lua, -2, ++index);
  }
}

int find_redis_field(lua_State* lua) { return lua::push_server_version(lua, lua::to_view(lua, 2)) ? 1 : 0; }

void note_nested_brackets(std::string_view source, Portability& portability) {
  if (lua::without_nested_brackets(lua::after_shebang(source)))
    portability.surely &= lua::allow_nested_brackets;
}

template <class Body>
Reply watching_the_locale(const Invocation& invocation, ScriptHost& host, Body body) {
  if (invocation.collates_by_bytes) return body();
  const lua::ComparisonWatch watch;
  Reply reply = body();
  if (watch.locale_mattered()) host.undetermined("the order of strings in the server's locale");
  return reply;
}

Error needs_no_writes_flag() { return {"ERR Can not execute a script with write flag using *_ro command."}; }

}  // namespace

class Sandbox::State {
 public:
  explicit State(ScriptLimits limits) : runtime_(limits) {
    runtime_.run({}, [&](lua_State* lua) {
      lua::open_libraries(lua);
      lua_newtable(lua);
      lua::add_redis_calls(lua);
      lua::add_redis_helpers(lua);
      lua::add_redis_log(lua);
      lua::set_index_function(lua, find_redis_field);
      lua::seal(lua);
      lua_setfield(lua, -2, "redis");
      globals_ = luaL_ref(lua, LUA_REGISTRYINDEX);
    });
  }

  const Script& compile(std::string_view source) {
    if (const auto found = scripts_.find(source); found != scripts_.end()) return *found->second;
    make_room(source.size());
    auto script = std::make_unique<CompiledScript>();
    script->source = source;
    script->sha1 = sha1_hex(source);
    script->error = lua::read_shebang(*script);
    if (!script->error) compile_body(*script);
    if (!script->error) script->footprint = analyze_script(source);
    note_nested_brackets(source, script->portability);
    script->features = features_of(source);
    const std::string_view key = script->source;
    return *scripts_.emplace(key, std::move(script)).first->second;
  }

  const Library& load(std::string_view source) {
    if (const auto found = libraries_.find(source); found != libraries_.end()) return *found->second;
    make_room(source.size());
    auto library = std::make_unique<CompiledLibrary>();
    library->source = source;
    note_nested_brackets(source, library->portability);
    library->features = features_of(source);
    library->footprint.passed_on = analyze_script(source).passed_on;
    library->error = lua::read_shebang(*library);
    if (!library->error) register_functions(*library);
    const std::string_view key = library->source;
    return *libraries_.emplace(key, std::move(library)).first->second;
  }

  Reply run(const CompiledScript& script, const Invocation& invocation, ScriptHost& host) {
    if (script.error) return *script.error;
    if (invocation.read_only && script.has_shebang && !script.flags.no_writes) return needs_no_writes_flag();
    Reply reply;
    running_source_ = script.source;
    const auto failure = runtime_.run(run_for(invocation, script.flags, host), [&](lua_State* lua) {
      lua_rawgeti(lua, LUA_REGISTRYINDEX, globals_);
      push_arguments(lua, invocation.keys);
      lua_setfield(lua, 1, "KEYS");
      push_arguments(lua, invocation.arguments);
      lua_setfield(lua, 1, "ARGV");
      lua_rawgeti(lua, LUA_REGISTRYINDEX, script.function);
      if (runtime_.call_script(lua)) reply = lua::to_reply(lua);
    });
    if (failure) reply = error_reply(*failure, script.sha1, host);
    return reply;
  }

  Reply run(const CompiledLibrary& library, const LibraryFunction& function, const Invocation& invocation,
            ScriptHost& host) {
    if (invocation.read_only && !function.flags.no_writes) return needs_no_writes_flag();
    auto settings = run_for(invocation, function.flags, host);
    if (settings.releases != release::redis_6_2) settings.releases &= release::since_7_0;
    Reply reply;
    running_source_ = library.source;
    const auto failure = runtime_.run(settings, [&](lua_State* lua) {
      if (std::exchange(library.needs_reload, true)) run_body(lua, library);
      lua_rawgeti(lua, LUA_REGISTRYINDEX, globals_);
      for (const char* name : {"KEYS", "ARGV"}) {
        lua_pushnil(lua);
        lua_setfield(lua, -2, name);
      }
      lua_rawgeti(lua, LUA_REGISTRYINDEX, library.callbacks);
      lua_rawgeti(lua, -1, static_cast<int>(&function - library.functions.data()) + 1);
      push_arguments(lua, invocation.keys);
      push_arguments(lua, invocation.arguments);
      lua_call(lua, 2, 1);
      reply = lua::to_reply(lua);
    });
    if (failure) reply = error_reply(*failure, function.name, host);
    runtime_.run({}, [&](lua_State* lua) {
      lua_rawgeti(lua, LUA_REGISTRYINDEX, library.callbacks);
      library.needs_reload = lua::hash_kept_state(lua) != library.fresh_state;
    });
    if (library.needs_reload) host.undetermined("variables that its library keeps between calls");
    return reply;
  }

  [[nodiscard]] std::optional<SourceLine> running_line() const {
    const int line = runtime_.calling_line();
    return line > 0 ? std::optional(SourceLine{running_source_, line}) : std::nullopt;
  }

 private:
  static lua::Run run_for(const Invocation& invocation, const ScriptFlags& flags, ScriptHost& host) {
    return {.host = &host,
            .releases = invocation.dialect->releases,
            .read_only = invocation.read_only || flags.no_writes};
  }

  Error error_reply(const lua::Failure& failure, std::string_view name, ScriptHost& host) {
    Error error{lua::to_one_line(failure.message)};
    if (!failure.is_reply) error.text.insert(0, "ERR ");
    if (error.code() != "ERR") {
      const auto keeps_code = Dialect{.releases = runtime_.current().releases}.call_errors_keep_code;
      if (keeps_code == Tristate::no || (keeps_code == Tristate::either && !host.choose()))
        error.text.insert(0, "ERR ");
    }
    error.text += fmt::format(" script: {}, on {}:{}.", name, lua::to_one_line(failure.source), failure.line);
    return error;
  }

  void compile_body(CompiledScript& script) {
    runtime_.run({}, [&](lua_State* lua) {
      if (lua::compile_chunk(lua, lua::after_shebang(script.source), "@user_script")) {
        script.function = luaL_ref(lua, LUA_REGISTRYINDEX);
      } else {
        script.error =
            Error{"ERR Error compiling script (new function): " + lua::to_one_line(lua::to_view(lua, -1))};
      }
    });
  }

  static std::vector<LibraryFunction> run_body(lua_State* lua, const CompiledLibrary& library) {
    if (!lua::compile_chunk(lua, lua::after_shebang(library.source), "@user_function")) lua::raise_top(lua);
    auto functions = lua::register_functions(lua);
    library.fresh_state = lua::hash_kept_state(lua);
    luaL_unref(lua, LUA_REGISTRYINDEX, std::exchange(library.callbacks, luaL_ref(lua, LUA_REGISTRYINDEX)));
    return functions;
  }

  void register_functions(CompiledLibrary& library) {
    const auto failure =
        runtime_.run({}, [&](lua_State* lua) { library.functions = run_body(lua, library); });
    if (failure) {
      library.error = Error{"ERR Error registering functions: " + lua::to_one_line(failure->message)};
    } else if (library.functions.empty()) {
      library.error = Error{"ERR No functions registered"};
    }
  }

  void make_room(std::size_t source_bytes) {
    cached_bytes_ += source_bytes;
    const bool full =
        scripts_.size() + libraries_.size() >= cached_sources_max || cached_bytes_ > cached_bytes_max;
    // A library's body can build far more than its source.
    if (!full && runtime_.memory_bytes() <= 4 * cached_bytes_max) return;
    runtime_.run({}, [&](lua_State* lua) {
      for (const auto& entry : scripts_) luaL_unref(lua, LUA_REGISTRYINDEX, entry.second->function);
      for (const auto& entry : libraries_) luaL_unref(lua, LUA_REGISTRYINDEX, entry.second->callbacks);
      lua_gc(lua, LUA_GCCOLLECT, 0);
    });
    scripts_.clear();
    libraries_.clear();
    cached_bytes_ = source_bytes;
  }

  lua::Runtime runtime_;
  int globals_ = LUA_NOREF;  // The table behind the sealed globals. No script can change it.
  SourceCache<CompiledScript> scripts_;
  SourceCache<CompiledLibrary> libraries_;
  std::size_t cached_bytes_ = 0;
  std::string_view running_source_;
};

const LibraryFunction* Library::find(std::string_view function) const {
  const auto upper_case = to_upper(function);
  const auto found =
      std::ranges::find_if(functions, [&](const auto& each) { return is_word(each.name, upper_case); });
  return found == functions.end() ? nullptr : &*found;
}

Sandbox::Sandbox(ScriptLimits limits) : state_(std::make_unique<State>(limits)) {}

Sandbox::~Sandbox() = default;

const Script& Sandbox::compile(std::string_view source) { return state_->compile(source); }

const Library& Sandbox::load(std::string_view source) { return state_->load(source); }

std::optional<SourceLine> Sandbox::running_line() const { return state_->running_line(); }

Reply Sandbox::run(const Script& script, const Invocation& invocation, ScriptHost& host) {
  return watching_the_locale(invocation, host, [&] {
    return state_->run(static_cast<const CompiledScript&>(script), invocation, host);
  });
}

Reply Sandbox::run(const Library& library, const LibraryFunction& function, const Invocation& invocation,
                   ScriptHost& host) {
  return watching_the_locale(invocation, host, [&] {
    return state_->run(static_cast<const CompiledLibrary&>(library), function, invocation, host);
  });
}

}  // namespace redlin
