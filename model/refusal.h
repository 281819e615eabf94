// Refusals: errors by which a server declines a command for a reason that lies outside the keyspace, such as
// a full memory. The model never predicts one. It accepts a recorded one only where Redis can give it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "lua/sandbox.h"
#include "protocol/command_table.h"
#include "protocol/reply.h"

namespace redlin::model {

enum class Refusal : std::uint8_t {
  out_of_memory,      // OOM
  read_only,          // READONLY, NOREPLICAS
  disk_error,         // MISCONF
  stale_replica,      // MASTERDOWN
  loading,            // LOADING
  busy,               // BUSY
  no_permission,      // NOPERM
  not_logged_in,      // NOAUTH
  slot_unavailable,   // MOVED, ASK, TRYAGAIN, CLUSTERDOWN
  cross_slot,         // CROSSSLOT
  unblocked,          // UNBLOCKED
  too_many_clients,   // The rest have the code ERR, and are told by their text.
  not_in_cluster,     // A second database, a SORT pattern or a no-cluster script.
  no_pattern_access,  // An ACL limits the keys, so SORT may not follow a pattern.
};

// For a command's own reply. That includes an EXECABORT which gives a refusal as its cause.
std::optional<Refusal> refusal_of(const Reply& reply);
inline bool is_refusal(const Reply& reply) { return refusal_of(reply).has_value(); }

// For an error that a script passes on from one of its calls, which servers word in other ways.
std::optional<Refusal> call_refusal_of(const Error& error);

// The first error anywhere in the reply that passes the test, or null. The reply may be null.
const Error* find_error(const Reply* reply, const std::function<bool(const Error&)>& test);

// These hold for a whole script or transaction, since nothing else runs meanwhile. The others can meet any
// one call.
constexpr bool lasts_for_step(Refusal refusal) { return refusal <= Refusal::stale_replica; }

enum class CheckedAt : std::uint8_t {
  arrival,   // Outside MULTI.
  queueing,  // Inside MULTI.
  exec,      // The command is already queued, and its turn has come.
};

// Whether Redis can answer this command with `reply`, a refusal. `spec` is null for an unknown command.
bool may_refuse(const Reply& reply, CheckedAt when, const CommandSpec* spec, Args args,
                const Dialect& dialect);

// The same for EXEC as a whole, which is judged by all that it has queued.
bool may_refuse_exec(const Reply& reply, std::span<const Command> queue, bool is_watching,
                     const Dialect& dialect);

// Whether a server in this state, which lasts_for_step(), is sure to refuse an EXEC of the queue.
bool must_refuse_exec(Refusal refusal, std::span<const Command> queue);

// Whether such a server refuses a script before it starts. `flags` is null for a script with no shebang.
bool refuses_script(Refusal refusal, const ScriptFlags* flags);

// Whether it refuses a script's call, or for the other kinds whether it may. A script that has begun to write
// is never stopped by the state of the server, since it could not be undone.
bool refuses_call(Refusal refusal, const CommandSpec& spec, const ScriptFlags* flags, bool has_written);

}  // namespace redlin::model
