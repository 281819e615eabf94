// What scripts and functions share: the sandbox, and the calls that they make from it.
#pragma once

#include <functional>
#include <optional>

#include "lua/sandbox.h"
#include "model/context.h"

namespace redlin::model {

// Each thread has its own.
Sandbox& sandbox();

// The keys and arguments of EVAL, FCALL and their like. None if the count of keys is invalid.
std::optional<Invocation> parse_invocation(const Context& context, Args args);

// Gives `run` a host whose calls reach the keyspace. Whatever they write stays, even if the script then
// fails. `flags` is null for a script with no shebang.
Reply run_hosted(Context& context, const ScriptFeatures& features, const ScriptFootprint& proved,
                 const ScriptFlags* flags, const Invocation& invocation,
                 const std::function<Reply(ScriptHost&)>& run);

}  // namespace redlin::model
