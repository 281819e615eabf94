#include "lua/runtime.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include <fmt/core.h>

#include "lua/tokens.h"
#include "protocol/work_meter.h"

namespace redlin::lua {
namespace {

// The bottom of the main stack, for the life of the state.
constexpr int failure_handler_slot = 1;
constexpr int entry_slot = 2;

// One instruction on a large value can take a large part of a second, so then the hook comes sooner.
constexpr int hook_interval = 200;
constexpr int short_hook_interval = 10;
constexpr std::size_t large_value_bytes = std::size_t{1} << 20U;

constexpr std::size_t spare_bytes_max = std::size_t{1} << 20U;
constexpr std::size_t garbage_bytes_max = std::size_t{16} << 20U;

std::string memory_limit_text(const ScriptLimits& limits) {
  return fmt::format("needed more than {} MB of memory", limits.memory_bytes_max >> 20U);
}

std::exception_ptr limit_reached(const std::string& limit) {
  return std::make_exception_ptr(ScriptLimitReached("the script " + limit));
}

// The error is on top of `lua`'s stack, and `thread` raised it.
Failure describe_failure(lua_State* lua, lua_State* thread) {
  Failure failure;
  if (lua_istable(lua, -1)) {
    lua_pushliteral(lua, "err");
    lua_rawget(lua, -2);
    failure.is_reply = lua_isstring(lua, -1) != 0;
    failure.message = failure.is_reply ? to_view(lua, -1) : "unknown error";
    lua_pop(lua, 1);
  } else {
    failure.message = lua_isstring(lua, -1) != 0 ? to_view(lua, -1) : luaL_typename(lua, -1);
  }
  lua_Debug frame{};
  for (int level = 0; failure.line <= 0 && lua_getstack(thread, level, &frame) != 0; ++level) {
    lua_getinfo(thread, "Sl", &frame);
    failure.source = frame.source;
    failure.line = frame.currentline;
  }
  return failure;
}

}  // namespace

Runtime::Runtime(ScriptLimits limits) : limits_(limits) {
  lua_ = lua_newstate(reallocate, this);  // NOLINT(*-prefer-member-initializer): it uses the other members.
  if (lua_ == nullptr) throw std::bad_alloc();
  lua_pushcfunction(lua_, record_failure);
  lua_pushcfunction(lua_, call_entry);
}

Runtime::~Runtime() {
  lua_close(lua_);
  for (void* block : spare_blocks_) {
    while (block != nullptr) std::free(std::exchange(block, *static_cast<void**>(block)));
  }
}

std::optional<Failure> Runtime::enter(const Run& run, Entry entry, void* context) {
  run_ = run;
  entry_ = entry;
  context_ = context;
  instructions_ = 0;
  next_check_ = hook_interval;
  deadline_.reset();
  overdraft_ = false;
  const auto memory_bytes_before = memory_bytes_;
  memory_bytes_max_ = memory_bytes_ + limits_.memory_bytes_max;
  lua_sethook(lua_, count_instructions, LUA_MASKCOUNT, hook_interval);

  lua_pushvalue(lua_, entry_slot);
  const int status = lua_pcall(lua_, 0, 0, failure_handler_slot);

  lua_instructions_of_thread += instructions_;
  memory_bytes_max_ = SIZE_MAX;
  if (status != 0) lua_settop(lua_, entry_slot);
  if (memory_bytes_ > memory_bytes_before + garbage_bytes_max) lua_gc(lua_, LUA_GCCOLLECT, 0);
  if (status == 0 && !stop_ && !failure_) return std::nullopt;
  auto failure = std::exchange(failure_, std::nullopt);
  if (stop_) std::rethrow_exception(std::exchange(stop_, nullptr));
  // Either the system refused memory, or Lua swallowed an exception, which can only have said the same.
  if (status == LUA_ERRMEM || status < 0) throw std::bad_alloc();
  return failure.value_or(Failure{.message = "error in error handling"});
}

int Runtime::calling_line() const {
  lua_Debug frame{};
  for (int level = 0; calling_ != nullptr && lua_getstack(calling_, level, &frame) != 0; ++level) {
    lua_getinfo(calling_, "l", &frame);
    if (frame.currentline > 0) return frame.currentline;
  }
  return 0;
}

int Runtime::call_entry(lua_State* lua) {
  auto& runtime = of(lua);
  if (runtime.undo_ != nullptr) {
    runtime.undo_(lua);
    runtime.undo_ = nullptr;
    lua_settop(lua, 0);
  }
  runtime.entry_(runtime.context_, lua);
  return 0;
}

int Runtime::record_failure(lua_State* lua) {
  auto& runtime = of(lua);
  if (runtime.stopped()) return 1;
  runtime.failure_ = describe_failure(lua, lua);
  return 1;
}

bool Runtime::call_script(lua_State* lua) {
  if (script_ == nullptr) {
    lua_pushlightuserdata(lua, static_cast<void*>(&script_));
    auto* const fresh = lua_newthread(lua);
    lua_rawset(lua, LUA_REGISTRYINDEX);
    script_ = fresh;
  }
  lua_sethook(script_, count_instructions, LUA_MASKCOUNT, lua_gethookcount(lua));
  lua_xmove(lua, script_, 1);
  const int status = lua_resume(script_, 0);
  if (status == 0) {
    lua_settop(script_, 1);
    lua_xmove(script_, lua, 1);
    return true;
  }
  auto* const failed = std::exchange(script_, nullptr);
  if (!stop_ && (status == LUA_ERRMEM || status < 0)) stop_ = std::make_exception_ptr(std::bad_alloc());
  if (!stop_ && !failure_) {
    lua_xmove(failed, lua, 1);
    failure_ = describe_failure(lua, failed);
  }
  return false;
}

int Runtime::fail_script(lua_State* lua) {
  if (!is_script(lua) || run_.catchers > 0) raise_top(lua);
  failure_ = describe_failure(lua, lua);
  // Inside a metamethod this raises an error, which ends the script just as well.
  return lua_yield(lua, 0);
}

void Runtime::count_instructions(lua_State* lua, lua_Debug* /*event*/) {
  auto& runtime = of(lua);
  runtime.instructions_ += static_cast<std::uint64_t>(lua_gethookcount(lua));
  runtime.check_budget(lua);
}

void Runtime::check_budget(lua_State* lua) {
  rethrow_if_stopped(lua);
  if (instructions_ > limits_.instructions_max) {
    stop(lua, fmt::format("ran more than {} instructions", limits_.instructions_max));
  }
  const auto now = std::chrono::steady_clock::now();
  if (!deadline_) stall_watch_ = StallWatch();
  if (!deadline_ || (now > *deadline_ && stall_watch_.was_stalled(limits_.time_max)))
    deadline_ = now + limits_.time_max;
  if (now > *deadline_) stop(lua, fmt::format("ran longer than {} ms", limits_.time_max.count()));
  if (run_.host != nullptr && !run_.host->keep_going())
    stop(lua, "was still running when the time budget ended");
  next_check_ = instructions_ + hook_interval;
}

void Runtime::adopt(lua_State* coroutine) {
  lua_sethook(coroutine, count_instructions, LUA_MASKCOUNT, short_hook_interval);
  instructions_ += short_hook_interval;  // It may end before its first hook.
}

void Runtime::require_memory(lua_State* lua, std::size_t bytes) {
  if (bytes > memory_bytes_max_ - std::min(memory_bytes_, memory_bytes_max_))
    stop(lua, memory_limit_text(limits_));
}

void Runtime::count_written(lua_State* lua, Args args) {
  for (const std::string_view word : args) run_.written_bytes += word.size();
  if (run_.written_bytes > limits_.memory_bytes_max)
    stop(lua, fmt::format("wrote more than {} MB", limits_.memory_bytes_max >> 20U));
}

void Runtime::stop(lua_State* lua, const std::string& limit) {
  if (!stop_) stop_ = limit_reached(limit);
  unwind(lua);
}

void Runtime::unwind(lua_State* lua) {
  lua_pushnil(lua);
  raise_top(lua);
}

bool Runtime::behaves_like(lua_State* lua, Releases releases) {
  const auto inside = static_cast<Releases>(run_.releases & releases);
  if (inside == 0 || inside == run_.releases) return inside != 0;
  const bool chosen = run_.host != nullptr && guarded(lua, [&] { return run_.host->choose(); });
  run_.releases = chosen ? inside : static_cast<Releases>(run_.releases ^ inside);
  return chosen;
}

void Runtime::undetermined(lua_State* lua, std::string_view what) {
  if (run_.host != nullptr) guarded(lua, [&] { run_.host->undetermined(what); });
}

bool Runtime::may_grow(std::size_t bytes) {
  if (bytes >= large_value_bytes && lua_gethookcount(lua_) != short_hook_interval) {
    lua_sethook(lua_, count_instructions, LUA_MASKCOUNT, short_hook_interval);
    if (script_ != nullptr) lua_sethook(script_, count_instructions, LUA_MASKCOUNT, short_hook_interval);
  }
  if (memory_bytes_ + bytes <= memory_bytes_max_ || overdraft_) return true;
  if (!stop_) stop_ = limit_reached(memory_limit_text(limits_));
  // The next hook ends the run. A finalizer that was refused its stack now would leak what it holds.
  constexpr std::size_t grace_bytes = std::size_t{1} << 16U;
  return memory_bytes_ + bytes <= memory_bytes_max_ + grace_bytes;
}

void* Runtime::allocate(std::size_t bytes) {
  const auto size_class = (bytes - 1) / size_step;
  if (size_class >= size_classes) return std::malloc(bytes);
  const auto block_bytes = (size_class + 1) * size_step;
  void*& spare = spare_blocks_[size_class];
  if (spare == nullptr) return std::malloc(block_bytes);
  spare_bytes_ -= block_bytes;
  return std::exchange(spare, *static_cast<void**>(spare));
}

void Runtime::release(void* block, std::size_t bytes) {
  const auto size_class = (bytes - 1) / size_step;
  if (size_class >= size_classes || spare_bytes_ >= spare_bytes_max) {
    std::free(block);
    return;
  }
  spare_bytes_ += (size_class + 1) * size_step;
  *static_cast<void**>(block) = std::exchange(spare_blocks_[size_class], block);
}

void* Runtime::reallocate(void* runtime, void* block, std::size_t old_bytes, std::size_t new_bytes) {
  auto& self = *static_cast<Runtime*>(runtime);
  void* moved = nullptr;
  if (new_bytes != 0) {
    if (new_bytes > old_bytes && !self.may_grow(new_bytes - old_bytes)) return nullptr;
    moved = self.allocate(new_bytes);
    if (moved == nullptr) return nullptr;
  }
  if (block != nullptr) {
    if (moved != nullptr) std::memcpy(moved, block, std::min(old_bytes, new_bytes));
    self.release(block, old_bytes);
  }
  self.memory_bytes_ += new_bytes - old_bytes;
  return moved;
}

void raise(lua_State* lua, std::string_view message) {
  luaL_where(lua, 1);
  push(lua, message);
  lua_concat(lua, 2);
  raise_top(lua);
}

void raise_top(lua_State* lua) {
  lua_error(lua);
  std::abort();  // Lua does not declare that lua_error never returns.
}

bool compile_chunk(lua_State* lua, std::string_view source, const char* chunk_name) {
  if (source.starts_with(LUA_SIGNATURE[0])) {
    push(lua, "a script cannot load bytecode");
    return false;
  }
  const auto rewritten = without_nested_brackets(source);
  if (rewritten) {
    source = *rewritten;
    if ((Runtime::of(lua).current().releases | allow_nested_brackets) != allow_nested_brackets)
      Runtime::of(lua).undetermined(lua, "nested long brackets, which only some builds compile");
  }
  // Some sources take quadratic time to compile, so the budget is consulted between pieces.
  const auto next_piece = [](lua_State* reader, void* context, std::size_t* size) {
    constexpr std::size_t piece_bytes = 1024;
    auto& rest = *static_cast<std::string_view*>(context);
    const auto piece = rest.substr(0, piece_bytes);
    Runtime::of(reader).charge(reader, piece.size());
    rest.remove_prefix(*size = piece.size());
    return piece.data();
  };
  const int status = lua_load(lua, next_piece, &source, chunk_name);
  Runtime::of(lua).rethrow_if_stopped(lua);
  return status == 0;
}

void set_functions(lua_State* lua, std::initializer_list<luaL_Reg> functions) {
  for (const auto& [name, function] : functions) {
    lua_pushstring(lua, name);
    lua_rawget(lua, -2);
    lua_pushcclosure(lua, function, 1);
    lua_setfield(lua, -2, name);
  }
}

}  // namespace redlin::lua
