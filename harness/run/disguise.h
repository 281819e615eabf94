// On a server with many faults, one of them often makes a history look as if it had another: a read that is
// not atomic seems stale, and a miscount seems a repeated write. No two runs meet the same such disguises, so
// they would fill the list of anomalies with wrong names, and no allow file would hold for the next run.
#pragma once

#include <span>

#include "harness/run/judge.h"

namespace redlin {

// The listed anomaly that may be all there is to a finding, or null. It is given only if the finding's kind
// is a guess at the cause, and if shrinking has left the commands of that anomaly in its history.
const Anomaly* anomaly_behind(const Finding& finding, std::span<const Anomaly> listed);

}  // namespace redlin
