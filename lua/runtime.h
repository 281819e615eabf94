// One Lua state under a budget. Everything that touches the state runs inside run().
//
// Lua is built as C++ here, so its errors unwind as exceptions and destructors run. It also swallows every
// other exception, so code that may throw goes through guarded(). A run that is stopped stays stopped:
// each function that can catch a Lua error calls rethrow_if_stopped().
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lua.hpp>

#include "lua/sandbox.h"
#include "protocol/stall.h"

namespace redlin::lua {

// A Lua error that nothing caught.
struct Failure {
  std::string message;
  bool is_reply = false;  // It was raised as {err = message}, so it begins with its own code.
  std::string source;     // The innermost Lua function's chunk,
  int line = 0;           // and the line that it was on.
};

// What belongs to one run. The caller sets the first four.
struct Run {
  ScriptHost* host = nullptr;
  Releases releases = release::redis_7_0;  // Narrows as the host chooses.
  bool read_only = false;
  int random_seed = 0;  // Until the script sets its own.

  Protocol protocol = Protocol::resp2;  // Of the replies to its calls.
  int catchers = 0;                     // Calls of pcall and its like that are in progress.
  std::optional<std::uint64_t> random_state;
  std::size_t written_bytes = 0;
};

class Runtime {
 public:
  explicit Runtime(ScriptLimits limits);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  static Runtime& of(lua_State* lua) {
    void* runtime = nullptr;
    lua_getallocf(lua, &runtime);
    return *static_cast<Runtime*>(runtime);
  }

  // Calls `body` with an empty stack and a fresh budget. Throws whatever stopped it.
  template <class Body>
  std::optional<Failure> run(const Run& run, Body body) {
    return enter(run, [](void* context, lua_State* lua) { (*static_cast<Body*>(context))(lua); }, &body);
  }
  Run& current() { return run_; }

  // Calls the function on top of the stack, and leaves its result there. False if it failed, which run()
  // reports. It runs on a coroutine that it cannot see, so that fail_script() needs no exception, which costs
  // 15 us.
  bool call_script(lua_State* lua);
  [[nodiscard]] bool is_script(lua_State* lua) const { return lua == script_; }
  // For a C function to return in place of raising the value on top of the stack.
  int fail_script(lua_State* lua);

  // Calls `action`, which must not use Lua. If it throws, so will run().
  template <class Action>
  auto guarded(lua_State* lua, Action action) {
    try {
      const std::unique_ptr<lua_State*, ClearPointer> calling(&(calling_ = lua));
      return action();
    } catch (...) {
      stop_ = std::current_exception();
    }
    unwind(lua);
  }
  // During guarded(), the line that the innermost Lua function is on. Otherwise 0.
  [[nodiscard]] int calling_line() const;
  void rethrow_if_stopped(lua_State* lua) {
    if (stop_) unwind(lua);
  }
  [[nodiscard]] bool stopped() const { return stop_ != nullptr; }
  [[noreturn]] void stop(lua_State* lua, const std::string& limit);

  // Counts work done outside Lua's interpreter, in instructions.
  void charge(lua_State* lua, std::uint64_t instructions) {
    instructions_ += instructions;
    if (instructions_ >= next_check_) check_budget(lua);
  }
  // Stops the run unless it could take this much more memory.
  void require_memory(lua_State* lua, std::size_t bytes);
  // Counts a command's arguments, since a script could otherwise keep any amount of memory in keys.
  void count_written(lua_State* lua, Args args);
  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }
  // While true, no allocation is refused. For library code that would leak if one were.
  void allow_overdraft(bool allowed) { overdraft_ = allowed; }
  // Puts a new coroutine under the budget.
  void adopt(lua_State* coroutine);
  // Time spent waiting for a server is not the script's.
  void restart_clock() { deadline_.reset(); }

  // Whether the server is one of these. Asks the host if the dialect leaves that open.
  bool behaves_like(lua_State* lua, Releases releases);
  void undetermined(lua_State* lua, std::string_view what);

  // Called before the next run, to undo what this one changed outside its own values.
  void undo_later(lua_CFunction undo) { undo_ = undo; }
  [[nodiscard]] bool has_undo() const { return undo_ != nullptr; }

  // Scratch space for the arguments of a command.
  std::vector<std::string_view>& arguments() { return arguments_; }

 private:
  using Entry = void (*)(void*, lua_State*);
  struct ClearPointer {
    void operator()(lua_State** pointer) const { *pointer = nullptr; }
  };
  static constexpr std::size_t size_step = 16;
  static constexpr std::size_t size_classes = 16;

  std::optional<Failure> enter(const Run& run, Entry entry, void* context);
  static int call_entry(lua_State* lua);
  static int record_failure(lua_State* lua);
  static void count_instructions(lua_State* lua, lua_Debug* event);
  static void* reallocate(void* runtime, void* block, std::size_t old_bytes, std::size_t new_bytes);
  void* allocate(std::size_t bytes);
  void release(void* block, std::size_t bytes);
  bool may_grow(std::size_t bytes);
  void check_budget(lua_State* lua);
  [[noreturn]] static void unwind(lua_State* lua);

  ScriptLimits limits_;
  lua_State* lua_ = nullptr;
  lua_State* script_ = nullptr;   // The coroutine of call_script(), until it fails.
  lua_State* calling_ = nullptr;  // The coroutine that is in guarded().
  Run run_;
  Entry entry_ = nullptr;
  void* context_ = nullptr;
  lua_CFunction undo_ = nullptr;
  std::exception_ptr stop_;
  std::optional<Failure> failure_;
  std::vector<std::string_view> arguments_;

  std::uint64_t instructions_ = 0;
  std::uint64_t next_check_ = 0;
  std::optional<std::chrono::steady_clock::time_point> deadline_;  // Unset until a run proves long.
  StallWatch stall_watch_;
  std::size_t memory_bytes_ = 0;
  std::size_t memory_bytes_max_ = SIZE_MAX;
  bool overdraft_ = false;
  // Freed small blocks, by size. Each holds the address of the next.
  std::array<void*, size_classes> spare_blocks_{};
  std::size_t spare_bytes_ = 0;
};

inline void push(lua_State* lua, std::string_view text) { lua_pushlstring(lua, text.data(), text.size()); }

// Empty for a value that is neither a string nor a number.
inline std::string_view to_view(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* text = lua_tolstring(lua, index, &size);
  return {text, size};
}

inline std::string_view check_view(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* text = luaL_checklstring(lua, index, &size);
  return {text, size};
}

// Raises a message that begins with the caller's chunk and line.
[[noreturn]] void raise(lua_State* lua, std::string_view message);
// Raises the value on top of the stack.
[[noreturn]] void raise_top(lua_State* lua);

// Pushes the compiled function, or else the syntax error. Never takes bytecode.
bool compile_chunk(lua_State* lua, std::string_view source, const char* chunk_name);

// Puts functions in the table on top of the stack. Each gets the value that it replaces as upvalue 1.
void set_functions(lua_State* lua, std::initializer_list<luaL_Reg> functions);
// From such a function: calls the C function that it replaced, on the same stack.
inline int call_replaced(lua_State* lua) { return lua_tocfunction(lua, lua_upvalueindex(1))(lua); }

}  // namespace redlin::lua
