// The Lua 5.1 sandbox: scripts and function libraries, as Redis runs them. A source, keys and arguments come
// in, each redis.call goes to a ScriptHost, and a reply goes out. lua/ depends on protocol/ only.
//
// A script reaches nothing but its host: no file, process or bytecode. No state passes from one run to the
// next. Nothing that a script does can catch the end of its budget, or an exception that its host throws:
// both leave run() as C++ exceptions, and the sandbox stays usable. A Sandbox belongs to one thread at a
// time, and a host must not enter the sandbox that is calling it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "lua/script_features.h"
#include "protocol/command.h"
#include "protocol/command_table.h"
#include "protocol/dialect.h"
#include "protocol/reply.h"

namespace redlin {

// For each run.
struct ScriptLimits {
  std::uint64_t instructions_max = 1'000'000'000;
  std::chrono::milliseconds time_max{5000};
  std::size_t memory_bytes_max = std::size_t{256} << 20U;
};

// The script was stopped, and the commands that it had called stay done. The message names the limit.
class ScriptLimitReached : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

class ScriptHost {
 public:
  // Runs a command for redis.call or redis.pcall. The sandbox has already refused an unknown name or
  // subcommand, a wrong count of arguments, a no_script command, and a write by a read-only script.
  // `spec` is null for a command that is_unmodelled(). `args` is valid during the call. The reply must be
  // in_protocol().
  virtual Reply call(const CommandSpec* spec, Args args, Protocol protocol) = 0;

  // The run has come to a point that the dialect leaves open, and the two ways differ. True means yes.
  virtual bool choose() { return true; }

  // The run goes on with a value that a real server need not share: a random number, a table's address,
  // the server's version, or state kept from earlier calls. `what` completes "the script uses ...".
  virtual void undetermined(std::string_view /*what*/) {}

  // Asked now and then during a run. False stops it with ScriptLimitReached. It must not throw.
  virtual bool keep_going() { return true; }

 protected:
  ~ScriptHost() = default;
};

// From a script's shebang line or a function's registration.
struct ScriptFlags {
  bool no_writes = false;
  std::vector<std::string> names;  // All of them, such as "no-writes" and "allow-oom".
};

// What a script does with the replies of a command. `returned` is as the whole of its own reply.
enum class ReplyUse : std::uint8_t { ignored, returned, ignored_or_returned, examined };

// The commands whose replies a script or a library only returns, also inside lists, or drops. It covers those
// with unordered replies, and those of streams.
struct PassedOn {
  // By the first word of the command. None if it may read the reply of any.
  std::optional<std::set<std::string_view>> all_but;

  [[nodiscard]] bool contains(const CommandSpec& spec) const {
    return (spec.has(CommandSpec::unordered) || spec.family == Family::stream) && all_but &&
           !all_but->contains(spec.name.substr(0, spec.name.find(' ')));
  }
};

// What the source alone proves, whatever the arguments and replies. False means not proved.
struct ScriptFootprint {
  // It touches no key but those in KEYS, in the caller's database, and no other state of the server.
  bool only_declared_keys = false;
  bool writes_nothing = false;
  bool sets_no_deadline = false;  // Nor moves one to another key.
  std::map<std::string, ReplyUse, std::less<>>
      reply_uses;  // By the first word of the command, in upper case.
  // Of the calls that may be of any command. None if the source names the command of each.
  std::optional<ReplyUse> computed_reply_use = ReplyUse::examined;
  PassedOn passed_on;

  [[nodiscard]] ReplyUse use_of_reply(std::string_view command) const;
  [[nodiscard]] bool may_call(std::string_view name) const {
    return computed_reply_use || reply_uses.contains(name);
  }
};
ScriptFootprint analyze_script(std::string_view source);

// Which releases compile a source that has no error in itself. Builds of one release may differ.
struct Portability {
  Releases possibly = release::all;
  Releases surely = release::all;

  [[nodiscard]] Tristate compiles_on(const Dialect& dialect) const {
    if (dialect.holds_on(surely) == Tristate::yes) return Tristate::yes;
    return dialect.holds_on(possibly) == Tristate::no ? Tristate::no : Tristate::either;
  }
};

struct Script {
  std::string source;
  std::string sha1;
  std::optional<Error> error;  // It does not compile, or has a bad shebang. Redis caches no such script.
  bool has_shebang = false;    // Redis 6.2 cannot compile it.
  Portability portability;
  ScriptFlags flags;
  ScriptFootprint footprint;
  ScriptFeatures features;
};

struct LibraryFunction {
  std::string name;
  std::optional<std::string> description;
  ScriptFlags flags;
};

struct Library {
  std::string source;
  std::optional<Error> error;  // What FUNCTION LOAD answers, if the library is bad in itself.
  Portability portability;
  std::string name;
  std::vector<LibraryFunction> functions;  // In the order of registration.
  ScriptFootprint footprint;               // It proves only `passed_on`.
  ScriptFeatures features;

  // FCALL ignores letter case. Null if there is none.
  [[nodiscard]] const LibraryFunction* find(std::string_view function) const;
};

struct Invocation {
  const Dialect* dialect = nullptr;
  Args keys;
  Args arguments;
  bool read_only = false;         // One of the _RO commands.
  bool collates_by_bytes = true;  // False if the server's locale is another than C, or is not known.
};

struct SourceLine {
  std::string_view source;
  int number = 0;
  bool operator==(const SourceLine&) const = default;
};

class Sandbox {
 public:
  explicit Sandbox(ScriptLimits limits = {});
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  // Both remember their results by source, in a bounded cache, so a repeat costs one hash lookup. A result
  // is valid until the next compile() or load(). They throw ScriptLimitReached.
  const Script& compile(std::string_view source);
  const Library& load(std::string_view source);

  // The reply of EVAL or FCALL, which is not yet in_protocol(). A script's own failure is an Error reply, and
  // so is `script.error`, and an _RO command on a function or a shebang script that lacks no-writes. Throws
  // ScriptLimitReached, and whatever the host throws.
  Reply run(const Script& script, const Invocation& invocation, ScriptHost& host);
  Reply run(const Library& library, const LibraryFunction& function, const Invocation& invocation,
            ScriptHost& host);

  // While a run is calling its host, where it does so. The source is valid as a result of compile() is.
  [[nodiscard]] std::optional<SourceLine> running_line() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace redlin
