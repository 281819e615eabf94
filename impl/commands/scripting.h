// Running Lua for a client: what scripts and functions share.
#pragma once

#include <memory>
#include <optional>

#include "impl/commands/call.h"
#include "lua/sandbox.h"
#include "protocol/resp.h"

namespace redlin::impl {

// Borrows a sandbox, with its compiled scripts, from the calling thread. A thread has more than one only
// when fibers have been suspended inside scripts.
class ScriptRun final : private ScriptHost {
 public:
  explicit ScriptRun(const HandlerCall& call);
  ~ScriptRun();
  ScriptRun(const ScriptRun&) = delete;
  ScriptRun& operator=(const ScriptRun&) = delete;

  // Each answers the call with any error, and gives null.
  const Script* compile(std::string_view source);
  const Library* load(std::string_view source);

  // Each answers the call.
  void run(const Script& script, const Invocation& invocation);
  void run(const Library& library, const LibraryFunction& function, const Invocation& invocation);

 private:
  Reply call(const CommandSpec* spec, Args args, Protocol protocol) override;
  [[nodiscard]] bool refused() const;
  template <class Run>
  void answer(const Run& run);
  template <class Compile>
  auto checked(const Compile& compile) -> decltype(compile());

  const HandlerCall& call_;
  std::unique_ptr<Sandbox> sandbox_;
  ReplyParser parser_;
};

// The keys and arguments of EVAL, FCALL and their variants.
std::optional<Invocation> script_invocation(const HandlerCall& call);

}  // namespace redlin::impl
