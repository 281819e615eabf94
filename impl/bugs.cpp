#include "impl/bugs.h"

#include <algorithm>
#include <array>

namespace redlin::impl {

std::span<const BugInfo> planted_bugs() {
  static constexpr auto bugs = std::to_array<BugInfo>({
      {Bug::abort_reply_shape, "abort-reply-shape",
       "an aborted EXEC answers a null string, not a null array"},
      {Bug::applied_twice, "applied-twice",
       "a transaction that meets a busy lock is retried after it has run"},
      {Bug::blocked_client_not_woken, "blocked-client-not-woken", "a script's push wakes no waiting client"},
      {Bug::blocked_client_served_early, "blocked-client-served-early",
       "a push serves waiting clients in the middle of its transaction or script"},
      {Bug::claim_ignores_idle_time, "claim-ignores-idle-time",
       "XCLAIM and XAUTOCLAIM take entries that have not been idle long enough"},
      {Bug::claim_loses_pending, "claim-loses-pending",
       "an entry that is claimed from another consumer is no longer pending"},
      {Bug::entry_delivered_twice, "entry-delivered-twice",
       "XREADGROUP releases its lock between reading entries and moving its group on"},
      {Bug::expired_key_served, "expired-key-served",
       "reads leave expiry to writes and the background sweep"},
      {Bug::expiry_inside_transaction, "expiry-inside-transaction",
       "each command of a transaction or script reads a fresh clock"},
      {Bug::failed_write_applied, "failed-write-applied",
       "MSETNX keeps the keys set before the one that exists"},
      {Bug::half_applied_exec, "half-applied-exec", "a cut commits the queue"},
      {Bug::multi_state_wrong, "multi-state-wrong", "a command refused while queueing ends the MULTI"},
      {Bug::own_writes_unseen, "own-writes-unseen",
       "a transaction's reads are answered before its writes run"},
      {Bug::pipeline_reordered, "pipeline-reordered", "a pipelined SET takes effect after the next command"},
      {Bug::queue_error_ignored, "queue-error-ignored", "a command refused while queueing is skipped"},
      {Bug::reader_served_early, "reader-served-early",
       "XADD serves waiting readers in the middle of its transaction or script"},
      {Bug::reply_misrouted, "reply-misrouted", "GET builds its reply in a buffer that all clients share"},
      {Bug::runtime_error_mishandled, "runtime-error-mishandled",
       "a script that fails has its writes undone"},
      {Bug::shared_connection, "shared-connection", "clients share watches: one's EXEC clears another's"},
      {Bug::stale_read, "stale-read", "a client's cache of its last GET misses other clients' writes"},
      {Bug::stream_id_repeats, "stream-id-repeats",
       "deleting a stream's last entry lets its ID be used again"},
      {Bug::torn_command, "torn-command", "MSET takes one key's lock at a time"},
      {Bug::torn_exec, "torn-exec", "EXEC releases its locks between commands"},
      {Bug::torn_script, "torn-script", "a script releases its locks between calls"},
      {Bug::trim_loses_pending, "trim-loses-pending",
       "trimming a stream also drops the pending entries of its groups"},
      {Bug::watch_aborts_on_noop, "watch-aborts-on-noop",
       "a write that changes nothing, such as SREM of an absent member, alerts watchers"},
      {Bug::watch_aborts_on_read, "watch-aborts-on-read",
       "a STORE command alerts the watchers of its sources"},
      {Bug::watch_aborts_on_stale_key, "watch-aborts-on-stale-key",
       "a key that expired before WATCH aborts EXEC"},
      {Bug::watch_check_races_exec, "watch-check-races-exec",
       "EXEC checks its watches before it takes its locks"},
      {Bug::watch_compares_values, "watch-compares-values",
       "WATCH compares values instead of noticing writes"},
      {Bug::watch_dropped_early, "watch-dropped-early", "EXEC or DISCARD without MULTI clears the watches"},
      {Bug::watch_misses_expiry, "watch-misses-expiry", "a watched key expires and EXEC commits"},
      {Bug::watch_misses_flush, "watch-misses-flush", "FLUSHDB, FLUSHALL and SWAPDB alert no watchers"},
      {Bug::watch_misses_write, "watch-misses-write",
       "the removal that empties a collection alerts no watchers"},
      {Bug::watch_misses_xadd, "watch-misses-xadd", "XADD to a stream that exists alerts no watchers"},
      {Bug::watch_misses_xtrim, "watch-misses-xtrim", "XTRIM alerts no watchers"},
      {Bug::watch_outlives_transaction, "watch-outlives-transaction", "DISCARD keeps the watches"},
      {Bug::woken_reader_forgets_count, "woken-reader-forgets-count",
       "a stream read that had to wait ignores its COUNT"},
      {Bug::woken_reader_forgets_noack, "woken-reader-forgets-noack",
       "an XREADGROUP that had to wait ignores its NOACK"},
      {Bug::wrong_database, "wrong-database", "a script's SELECT stays in force for its caller"},
  });
  return bugs;
}

std::optional<Bug> find_bug(std::string_view name) {
  const auto bugs = planted_bugs();
  const auto found = std::ranges::find(bugs, name, &BugInfo::name);
  if (found == bugs.end()) return std::nullopt;
  return found->bug;
}

}  // namespace redlin::impl
