// What scripts and functions share: the sandbox, and the calls that they make from it.
#pragma once

#include <functional>
#include <optional>

#include "lua/sandbox.h"
#include "model/context.h"

namespace redlin::model {

// The one key of function_database. It holds a hash from each library's name to its source.
inline constexpr Key libraries_key{function_database, "libraries"};

// This thread's own.
Sandbox& sandbox();

// The keys and arguments of EVAL, FCALL and their like. None if the count of keys is invalid.
std::optional<Invocation> parse_invocation(const Context& context, Args args);

// Gives `run` a host whose calls reach the keyspace. Whatever they write stays, even if the script then
// fails. `flags` is null for a script with no shebang.
Reply run_hosted(Context& context, const ScriptFeatures& features, const ScriptFlags* flags,
                 const Invocation& invocation, const std::function<Reply(ScriptHost&)>& run);

}  // namespace redlin::model
