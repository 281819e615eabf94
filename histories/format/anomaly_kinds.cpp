#include "histories/format/anomaly_kinds.h"

#include <algorithm>
#include <array>

namespace redlin {

std::span<const AnomalyKind> anomaly_kinds() {
  using enum AnomalyFamily;
  static constexpr auto table = std::to_array<AnomalyKind>({
      {kinds::server_crash, "A server keeps running whatever its clients send."},
      {kinds::server_hang, "A server answers every command that does not block."},
      {kinds::connection_closed, "A server answers a well-formed command, and keeps its connection open."},
      {kinds::protocol_error, "A server answers each command with one well-formed reply."},
      {kinds::missing_feature,
       "A server has each command and feature that is required, or that its baseline has."},
      {"acknowledged-write-lost", "A write that was acknowledged, or that a client has read, stays written.",
       inferred},
      {kinds::replica_differs, "A replica that has caught up holds just what its primary holds."},
      {kinds::replica_state_impossible,
       "A replica shows a prefix of its primary's whole transactions, and never goes back."},
      {"half-applied-exec", "An interrupted transaction or script takes effect whole or not at all."},
      {"applied-twice", "One request takes effect at most once.", inferred},
      {"torn-exec", "No other client's command runs in the middle of an EXEC."},
      {"torn-script", "No other client's command runs in the middle of a script."},
      {"torn-command", "Each command takes effect at one instant."},
      {"watch-check-races-exec", "EXEC checks its watched keys and runs its queue in one atomic step."},
      {"watch-misses-write", "EXEC aborts if any client, the watcher too, wrote a watched key since WATCH."},
      {"watch-compares-values",
       "EXEC aborts after any write to a watched key, even one that restores its value."},
      {"watch-misses-expiry", "EXEC aborts if a watched key expired since WATCH."},
      {"watch-misses-flush", "EXEC aborts if a flush or a swap of databases took a watched key away."},
      {"watch-dropped-early", "A watch lasts until UNWATCH, RESET, or the end of a transaction."},
      {"shared-connection", "Each connection has its own watches and its own transaction."},
      {"reply-misrouted", "A client gets the reply to its own request.", inferred},
      {"wrong-database",
       "A command acts on its connection's database, which a script's SELECT leaves alone."},
      {"pipeline-reordered", "One client's commands take effect in the order that it sent them.", inferred},
      {"stale-read", "A command sees every write that finished, or was seen, before it was sent.", inferred},
      {"own-writes-unseen", "The commands of a transaction run in order, and each sees those before it.",
       inferred},
      {"failed-write-applied", "A command that fails or is refused changes nothing.", inferred},
      {"queue-error-ignored", "A command refused while queueing discards the whole transaction."},
      {"runtime-error-mishandled",
       "A run-time error fails only its own command, when it runs, and undoes nothing."},
      {"multi-state-wrong",
       "A connection queues commands from MULTI until EXEC, DISCARD or RESET, and only then."},
      {"blocked-client-served-early",
       "A blocked client is served only after the whole transaction or script."},
      {"blocked-client-not-woken", "A blocked client is served once one of its keys has something for it."},
      {"waiter-overtaken", "Blocked clients are served in the order in which they began to wait.", specific,
       "blocked-client-not-woken"},
      {"blocked-client-outlives-connection",
       "A blocked client takes nothing once its connection has closed."},
      {"command-not-queued",
       "Inside MULTI, every command but EXEC, DISCARD, MULTI, WATCH, RESET and QUIT is queued.", specific,
       "multi-state-wrong"},
      {"message-escapes-transaction",
       "A queued PUBLISH sends its message only if and when its transaction runs."},
      {"subscription-escapes-transaction",
       "A queued SUBSCRIBE or UNSUBSCRIBE takes effect only if and when its transaction runs."},
      {"message-lost", "A subscriber gets each message that is published while it is subscribed."},
      {"message-duplicated", "A subscriber gets a message once for each of its subscriptions that matches."},
      {"message-out-of-order",
       "A connection gets messages and replies in the order in which their commands ran."},
      {"unexpected-message", "A subscriber gets only what was published to its subscriptions."},
      {"wrong-subscriber-count", "PUBLISH and PUBSUB count the subscriptions that are in force."},
      {"expiry-inside-transaction", "No key expires in the middle of a transaction or a script."},
      {"expired-key-served", "A key is gone once its time to live has passed."},
      {"key-expired-early", "A key stays until its time to live has passed."},
      {kinds::assertion_failed, "The scenario's invariant and final check hold in every interleaving."},
      {kinds::program_failed, "Each client and the check exit with 0, in every order of their requests."},
      {kinds::uncaught_error, "A scenario's client meets no Redis error that it does not catch."},
      {kinds::not_linearizable,
       "Each operation takes effect at one instant between its call and its return."},
      {kinds::engine_mismatch,
       "Under one schedule, the engine and the model give equal replies and end alike."},
      {"wrong-type-accepted", "A command refuses a key that holds another type, and leaves it alone."},
      {"wrong-reply", "Each reply is the one that Redis gives, in some order that respects real time.",
       symptom},
      {"script-conversion-wrong", "A value keeps its bytes and its size between Redis and Lua.", symptom,
       "wrong-reply"},
      {"script-cache-wrong",
       "A script is cached for all connections from its EVAL or SCRIPT LOAD to a flush."},
      {"watch-outlives-transaction", "EXEC, DISCARD, UNWATCH and RESET end all of a connection's watches."},
      {"watch-aborts-on-stale-key", "A key that had expired before WATCH does not abort EXEC."},
      {"watch-aborts-on-noop", "A command that changes nothing does not abort EXEC."},
      {"watch-aborts-on-read", "Reading a watched key does not abort EXEC."},
      {"needless-abort", "EXEC aborts only if a watched key was written, or expired, since WATCH."},
      {"unexpected-error", "A command that Redis accepts is not refused.", symptom},
      {"missing-error", "A command that Redis refuses is not accepted.", symptom},
      {"abort-reply-shape", "An aborted EXEC answers a null array."},
      {"wrong-reply-type", "A reply has the types of its caller's protocol, also inside EXEC and scripts.",
       symptom},
      {"wrong-null-shape", "A null string and a null array are different replies.", symptom},
      {"wrong-error-code", "An error starts with the same word as in Redis.", symptom},
  });
  return table;
}

std::size_t severity_rank(std::string_view kind) {
  const auto table = anomaly_kinds();
  return static_cast<std::size_t>(std::ranges::find(table, kind, &AnomalyKind::name) - table.begin());
}

const AnomalyKind* find_kind(std::string_view name) {
  const std::size_t rank = severity_rank(name);
  return rank < anomaly_kinds().size() ? &anomaly_kinds()[rank] : nullptr;
}

bool is_about_values(std::string_view kind) {
  const AnomalyKind* found = find_kind(kind);
  // A write that should not have happened is another fault than one that goes wrong.
  if (kind == "failed-write-applied") return false;
  return kind == "wrong-reply" || (found != nullptr && found->family == AnomalyFamily::inferred);
}

std::string identity_of(std::string_view kind, std::span<const std::string> commands) {
  std::string identity(kind);
  for (const std::string& command : commands) {
    identity += &command == commands.data() ? " " : ", ";
    identity += command;
  }
  return identity;
}

}  // namespace redlin
