// Refusals: errors by which a server declines a command for a reason that lies outside the keyspace. The
// model never predicts one, and accepts each one that was observed.
#pragma once

#include "protocol/reply.h"

namespace redlin::model {

// OOM, BUSY, LOADING, READONLY, NOPERM, NOAUTH, MISCONF, MASTERDOWN, NOREPLICAS, MOVED, ASK, TRYAGAIN,
// CLUSTERDOWN, CROSSSLOT, and an EXECABORT that gives one of them as its cause.
bool is_refusal(const Reply& reply);

// The error, anywhere in a script's reply, which tells that one of the script's calls was refused; or null.
const Error* refusal_inside(const Reply& reply);

}  // namespace redlin::model
