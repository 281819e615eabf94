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

// multi_state.cpp, script_cache.cpp and expiry.cpp
MaybeDiagnosis blame_multi_state(ViolationContext& context);
MaybeDiagnosis blame_script_cache(ViolationContext& context);
MaybeDiagnosis blame_expiry(ViolationContext& context);

// watch_interval.cpp
MaybeDiagnosis blame_own_watch(ViolationContext& context);
MaybeDiagnosis blame_any_watch(ViolationContext& context);

// conversions.cpp
MaybeDiagnosis blame_reply_type(ViolationContext& context);
MaybeDiagnosis blame_conversion(ViolationContext& context);

// blocking.cpp
MaybeDiagnosis blame_closed_waiter(ViolationContext& context);
MaybeDiagnosis blame_lost_wakeup(ViolationContext& context);
MaybeDiagnosis blame_early_service(ViolationContext& context);

// misdirected.cpp
MaybeDiagnosis blame_leaked_select(ViolationContext& context);
MaybeDiagnosis blame_other_database(ViolationContext& context);
MaybeDiagnosis blame_pipeline(ViolationContext& context);
MaybeDiagnosis blame_swapped_replies(ViolationContext& context);
MaybeDiagnosis blame_routing(ViolationContext& context);

// torn_transaction.cpp
MaybeDiagnosis blame_split_transaction(ViolationContext& context);
MaybeDiagnosis blame_own_writes(ViolationContext& context);
Diagnosis half_applied(const ViolationContext& context, OperationIndex lost);

// races.cpp
MaybeDiagnosis blame_mixed_states(ViolationContext& context);
MaybeDiagnosis blame_interrupted_write(ViolationContext& context);
MaybeDiagnosis blame_half_done_write(ViolationContext& context);
MaybeDiagnosis blame_double_first(ViolationContext& context);
MaybeDiagnosis blame_late_half(ViolationContext& context);
MaybeDiagnosis blame_unseen_racer(ViolationContext& context);

// missing_write.cpp
MaybeDiagnosis blame_rollback(ViolationContext& context);
MaybeDiagnosis blame_breakdown(ViolationContext& context);
MaybeDiagnosis blame_missing_write(ViolationContext& context);
MaybeDiagnosis blame_plain_stale_read(ViolationContext& context);

// extra_write.cpp
MaybeDiagnosis blame_abandoned_queue(ViolationContext& context);
MaybeDiagnosis blame_discarded_write(ViolationContext& context);
MaybeDiagnosis blame_idle_write(ViolationContext& context);
MaybeDiagnosis blame_repeated_write(ViolationContext& context);

// wrong_reply.cpp
MaybeDiagnosis blame_type_check(ViolationContext& context);
Diagnosis blame_reply(ViolationContext& context);  // When no other classifier applies.

}  // namespace redlin::explaining
