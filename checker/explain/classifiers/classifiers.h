// Each classifier tests whether one known fault accounts for a violation. explain.cpp lists them in the order
// in which they are tried.
//
// A classifier gives nothing unless the history supports it. Its sentence states what the history proves, and
// puts "as if" before what merely fits.
#pragma once

#include <optional>

#include "checker/explain/violation_context.h"

namespace redlin::explaining {

using MaybeDiagnosis = std::optional<Diagnosis>;

// multi_state.cpp
MaybeDiagnosis blame_multi_state(ViolationContext& context);

// script_cache.cpp
MaybeDiagnosis blame_script_cache(ViolationContext& context);

// watch_interval.cpp
MaybeDiagnosis blame_own_watch(ViolationContext& context);
MaybeDiagnosis blame_any_watch(ViolationContext& context);

// expiry.cpp
MaybeDiagnosis blame_expiry(ViolationContext& context);

// misdirected.cpp
MaybeDiagnosis blame_database(ViolationContext& context);
MaybeDiagnosis blame_pipeline(ViolationContext& context);
MaybeDiagnosis blame_swapped_replies(ViolationContext& context);
MaybeDiagnosis blame_routing(ViolationContext& context);

// torn_transaction.cpp
MaybeDiagnosis blame_split_transaction(ViolationContext& context);
MaybeDiagnosis blame_early_service(ViolationContext& context);
MaybeDiagnosis blame_own_writes(ViolationContext& context);

// races.cpp
MaybeDiagnosis blame_mixed_states(ViolationContext& context);
MaybeDiagnosis blame_interrupted_write(ViolationContext& context);
MaybeDiagnosis blame_half_done_write(ViolationContext& context);
MaybeDiagnosis blame_double_first(ViolationContext& context);
MaybeDiagnosis blame_late_half(ViolationContext& context);
MaybeDiagnosis blame_unseen_racer(ViolationContext& context);

// missing_write.cpp
MaybeDiagnosis blame_lost_wakeup(ViolationContext& context);
MaybeDiagnosis blame_rollback(ViolationContext& context);
MaybeDiagnosis blame_breakdown(ViolationContext& context);
MaybeDiagnosis blame_missing_write(ViolationContext& context);
MaybeDiagnosis blame_plain_stale_read(
    ViolationContext& context);  // Needs only the writes of the culprit's key.

// extra_write.cpp
MaybeDiagnosis blame_abandoned_queue(ViolationContext& context);
MaybeDiagnosis blame_failed_write(ViolationContext& context);
MaybeDiagnosis blame_repeated_write(ViolationContext& context);

// wrong_reply.cpp
MaybeDiagnosis blame_null_shape(ViolationContext& context);
MaybeDiagnosis blame_type_check(ViolationContext& context);
Diagnosis blame_reply(ViolationContext& context);  // When no other classifier applies.

}  // namespace redlin::explaining
