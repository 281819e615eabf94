// Runs the functions of a scenario file. docs/scenarios.md describes the file.
//
// Each call runs the whole file afresh, with its own globals. So functions share nothing but the server, and
// what one does follows from the replies that it gets. A change to a shared variable is an InputError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "explore/environment_reads.h"
#include "explore/scenario_table.h"
#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin::scenario {

inline constexpr std::int64_t sleep_ms_max = INT32_MAX;

// A command that a function sends, or else a sleep.
struct TaskRequest {
  Command command;
  std::int64_t sleep_ms = 0;
  int line = 0;
  EnvironmentReads reads;
  [[nodiscard]] bool is_sleep() const { return command.size() == 0; }
};

// Answers a request. For a sleep, any reply will do. Returning nothing abandons the function.
using Responder = std::function<std::optional<Reply>(const TaskRequest&)>;

// What a function gets in place of a reply that was lost.
const Reply& lost_reply();

// A failed assertion or an uncaught Redis error.
struct AssertionFailure {
  std::string_view kind;
  std::string sentence;
};

struct TaskEnd {
  enum class Kind : std::uint8_t { returned, died, failed, abandoned };
  Kind kind = Kind::returned;
  std::string result;  // What it returned, as MessagePack.
  AssertionFailure assertion_failure;
};

// Its functions throw InputError for a input_error in the file, ScriptLimitReached for a function that does
// not end, and whatever a Responder throws. For one thread or fiber at a time.
class Interpreter {
 public:
  explicit Interpreter(ScenarioFile source);
  ~Interpreter();

  [[nodiscard]] const ScenarioFile& source() const;
  [[nodiscard]] std::span<const Task> tasks() const;
  [[nodiscard]] bool has(Observer observer) const;

  TaskEnd run_task(std::size_t task, const Responder& responder);
  // `endings` are the tasks', for `check`. A function that the file lacks does nothing.
  std::optional<AssertionFailure> observe(Observer observer, const Responder& responder,
                                          std::span<const TaskEnd> endings = {});

  // The texts that redlin.script has read or redis.sha1hex has hashed, which an EVALSHA may name.
  [[nodiscard]] std::optional<std::string> script_with_sha1(std::string_view sha1) const;
  // Some function has drawn from math.random without a seed of its own.
  [[nodiscard]] bool used_random() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> state_;
};

}  // namespace redlin::scenario
