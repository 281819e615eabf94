// The code that is explored: the functions of a Lua scenario, or real programs. What a task asks next must
// follow from the replies that it has seen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "explore/scenario_table.h"
#include "lua/sandbox.h"
#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin::scenario {

struct TaskRequest {
  enum class Kind : std::uint8_t {
    command,
    sleep,
    // The functions of `redlin` with these names, whose arguments are in `command`.
    now,
    get,
    set,
    add,
    reach,
  };
  Kind kind = Kind::command;
  Command command;
  std::int64_t sleep_ms = 0;
  int line = 0;  // In the scenario's file. 0 for a program.
  // These three are for programs. A scenario's client has one connection at a time, and no handshake.
  std::uint32_t connection = 0;
  std::vector<Command> handshake;  // Such as SELECT. They run just before the command.
  bool is_polling = false;         // The task has asked this so often in vain that it may never end.

  [[nodiscard]] bool is_sleep() const { return kind == Kind::sleep; }
  // SharedState answers it, and not the server.
  [[nodiscard]] bool is_local() const { return kind >= Kind::now; }
};

// Answers a request. For a sleep, any reply will do. Returning nothing abandons the task.
using Responder = std::function<std::optional<Reply>(const TaskRequest&)>;

// What a task gets in place of a reply that was lost.
const Reply& lost_reply();

// A failed assertion, an uncaught Redis error, or a program's exit code.
struct AssertionFailure {
  std::string_view kind;
  std::string sentence;
};

struct TaskEnd {
  enum class Kind : std::uint8_t { returned, died, failed, abandoned };
  Kind kind = Kind::returned;
  std::string result;       // What it returned, encoded.
  std::string result_text;  // The same, with each number in digits.
  AssertionFailure assertion_failure;
};

// Its functions throw InputError for a mistake in the code, ScriptLimitReached or model::Unjudgeable for code
// that cannot be explored, and whatever a Responder throws.
class Driver {
 public:
  virtual ~Driver() = default;

  // The scenario's file, or another name for the code.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::span<const Task> tasks() const = 0;
  [[nodiscard]] virtual bool has(Observer observer) const = 0;

  // From its start.
  virtual TaskEnd run_task(std::size_t task, const Responder& responder) = 0;
  // `endings` are the tasks', for `check`. An observer that the code lacks does nothing.
  virtual std::optional<AssertionFailure> observe(Observer observer, const Responder& responder,
                                                  std::span<const TaskEnd> endings) = 0;

  // As in "at stock.lua:3", for messages. `script` is the line of a script that the request is running.
  [[nodiscard]] virtual std::string place_of(const TaskRequest& request,
                                             const std::optional<SourceLine>& script) const = 0;
  // The source code that it has, whose numbers may be lengths of time.
  [[nodiscard]] virtual std::vector<std::string_view> texts() const { return {}; }
  // Each must be reached on some path, as a request of that kind tells.
  [[nodiscard]] virtual std::span<const std::string> points_to_reach() const { return {}; }

  // False if the code can take an unordered reply to this request in any one order, as it would notice if it
  // came to read it. It is told of each such reply first.
  [[nodiscard]] virtual bool reads_order(const TaskRequest& /*request*/) const { return true; }
  virtual void note_unordered(const Array& /*rows*/) {}
  // It grows whenever reads_order() changes.
  [[nodiscard]] virtual std::size_t order_reader_count() const { return 0; }

  // Why the code may do more than it has shown.
  [[nodiscard]] virtual std::set<std::string> incompleteness() const = 0;
};

}  // namespace redlin::scenario
