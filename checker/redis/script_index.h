// The scripts that a history sends, with what is known of each. Once it has learnt them all, threads may
// share it. What it gives out lasts as long as it does.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lua/sandbox.h"
#include "lua/script_keys.h"
#include "protocol/command.h"

namespace redlin {

struct KnownScript {
  std::string source;
  std::string sha1;
  ScriptFootprint proved;
  ScriptFeatures features;
  ProvenReach reach;
};

// Whether it is the reply of an EVALSHA that ran nothing.
inline bool is_missing_script(const Reply* reply) {
  return reply != nullptr && reply->is<Error>() && reply->as<Error>()->code() == "NOSCRIPT";
}

class ScriptIndex {
 public:
  ScriptIndex();
  ScriptIndex(const ScriptIndex&) = delete;
  ScriptIndex& operator=(const ScriptIndex&) = delete;
  ~ScriptIndex();

  // Notes the script of an EVAL, EVAL_RO, SCRIPT LOAD or FUNCTION LOAD, and ignores other commands. Show it
  // the whole history before asking for a footprint.
  void learn(Args command);

  // Learns the script if it is new.
  const KnownScript& by_source(std::string_view source);
  // Null if no such script was learnt.
  [[nodiscard]] const KnownScript* by_sha1(std::string_view sha1) const;
  // The script of EVAL, EVALSHA or their like. Null for FCALL, or if it was not learnt.
  const KnownScript* script_run_by(const CommandSpec& spec, Args args);
  // The name of a script's key in script_database, whether or not it was learnt.
  std::string_view key_name(std::string_view sha1);
  // A lasting copy of a name that is in no command.
  std::string_view keep(std::string name);

  // For Store::script_source and StepEnvironment.
  [[nodiscard]] std::optional<std::string_view> source(std::string_view sha1) const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool some_configures_json() const;
  [[nodiscard]] bool some_calls_unmodelled() const;
  // Whether the source of some script, or of some function library, calls TIME.
  [[nodiscard]] bool some_reads_clock() const;
  [[nodiscard]] bool some_function_reads_clock() const;

 private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace redlin
