// The theories that may account for a violation. explain() lists them in the order of trial.
//
// Each gives nothing unless the evidence supports it. A sentence states what the history proves, and puts "as
// if" before what merely fits it.
#pragma once

#include <optional>

#include "checker/explain/inquiry.h"

namespace redlin::explaining {

using Theory = std::optional<Finding>;

// multi_state.cpp
Theory blame_multi_state(Inquiry& inquiry);

// script_cache.cpp
Theory blame_script_cache(Inquiry& inquiry);

// vigil.cpp
Theory blame_own_watch(Inquiry& inquiry);
Theory blame_any_watch(Inquiry& inquiry);

// expiry.cpp
Theory blame_expiry(Inquiry& inquiry);

// misdirected.cpp
Theory blame_database(Inquiry& inquiry);
Theory blame_pipeline(Inquiry& inquiry);
Theory blame_swapped_replies(Inquiry& inquiry);
Theory blame_routing(Inquiry& inquiry);

// torn_transaction.cpp
Theory blame_split_transaction(Inquiry& inquiry);
Theory blame_early_service(Inquiry& inquiry);
Theory blame_own_writes(Inquiry& inquiry);

// races.cpp
Theory blame_mixed_states(Inquiry& inquiry);
Theory blame_interrupted_write(Inquiry& inquiry);
Theory blame_half_done_write(Inquiry& inquiry);
Theory blame_double_first(Inquiry& inquiry);
Theory blame_late_half(Inquiry& inquiry);
Theory blame_unseen_racer(Inquiry& inquiry);

// missing_write.cpp
Theory blame_lost_wakeup(Inquiry& inquiry);
Theory blame_rollback(Inquiry& inquiry);
Theory blame_breakdown(Inquiry& inquiry);
Theory blame_missing_write(Inquiry& inquiry);
Theory blame_plain_stale_read(Inquiry& inquiry);  // Needs only the writes of the culprit's key.

// extra_write.cpp
Theory blame_abandoned_queue(Inquiry& inquiry);
Theory blame_failed_write(Inquiry& inquiry);
Theory blame_repeated_write(Inquiry& inquiry);

// wrong_reply.cpp
Theory blame_null_shape(Inquiry& inquiry);
Theory blame_type_check(Inquiry& inquiry);
Finding blame_reply(Inquiry& inquiry);  // When no theory holds.

}  // namespace redlin::explaining
