// The bugs that can be planted in the engine: one for each kind of fault that real servers have had.
// Search the engine for `Bug::name` to see where each one lives.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace redlin::impl {

enum class Bug : std::uint8_t {
  none,
  abort_reply_shape,
  applied_twice,
  blocked_client_not_woken,
  blocked_client_outlives_connection,
  blocked_client_served_early,
  claim_ignores_idle_time,
  claim_loses_pending,
  conversion_loses_element,
  entry_delivered_twice,
  expired_field_served,
  expired_key_served,
  expiry_inside_transaction,
  failed_write_applied,
  field_deadline_survives_write,
  half_applied_exec,
  message_delivered_twice,
  message_escapes_transaction,
  multi_state_wrong,
  newer_command_refused,
  newest_waiter_first,
  own_writes_unseen,
  pipeline_reordered,
  publish_counts_departed,
  queue_error_ignored,
  reader_served_early,
  reply_misrouted,
  resp2_inside_exec,
  resp2_inside_script,
  runtime_error_mishandled,
  script_number_changed,
  script_string_cut,
  shared_connection,
  side_command_not_queued,
  stale_read,
  stream_id_repeats,
  subscription_escapes_transaction,
  torn_command,
  torn_exec,
  torn_msetex,
  torn_script,
  trim_loses_pending,
  watch_aborts_on_hgetex,
  watch_aborts_on_noop,
  watch_aborts_on_read,
  watch_aborts_on_refused_set,
  watch_aborts_on_stale_key,
  watch_check_races_exec,
  watch_compares_values,
  watch_dropped_early,
  watch_forgets_many_keys,
  watch_misses_expiry,
  watch_misses_field_deadline,
  watch_misses_field_expiry,
  watch_misses_flush,
  watch_misses_write,
  watch_misses_xadd,
  watch_misses_xtrim,
  watch_outlives_transaction,
  woken_reader_forgets_count,
  woken_reader_forgets_noack,
  wrong_database,
};

struct BugInfo {
  Bug bug = Bug::none;
  std::string_view name;         // Such as "torn-exec".
  std::string_view description;  // One line.
};

// Every bug but `none`, in the order of their names.
std::span<const BugInfo> planted_bugs();

std::optional<Bug> find_bug(std::string_view name);

}  // namespace redlin::impl
