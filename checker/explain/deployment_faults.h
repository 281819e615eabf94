// Renames a violation whose cause lies in replication or in a restart, whichever reply showed it.
#pragma once

#include "checker/explain/explain.h"

namespace redlin::explaining {

// False unless the culprit was answered by a replica. `judged` is the history as that of one server.
bool blame_replica(const History& history, const History& judged, Explanation& explanation);

// If the reply is right for a server that went back to an earlier state at a restart, writes were lost there.
void blame_rollback_at_restart(const History& history, const CheckOptions& options, Explanation& explanation);

}  // namespace redlin::explaining
