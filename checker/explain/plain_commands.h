// Says which commands and replies are reliable evidence of the state that a server was in.
//
// Almost any wrong reply is right for some other state: a BITCOUNT that miscounts looks like a stale read,
// and a range that is off by one looks like a lost push. So a fault of ordering is inferred only from
// commands that are too simple for a server to get wrong in themselves.
#pragma once

#include "checker/explain/parsed_history.h"

namespace redlin::explaining {

// An everyday command in its simplest form, with no key named twice.
bool is_plain(const CommandCall& call);

// A script counts too, as its faults are those of its calls, which cannot be seen.
inline bool is_plain_or_script(const CommandCall& call) { return is_plain(call) || call.is_script(); }

// It says no more than "nothing", "yes" or "no", as nil, [], 0 and OK do.
bool is_trivial(const Reply& reply);

}  // namespace redlin::explaining
