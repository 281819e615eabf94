// Asks a server for the settings that change which replies are right.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/client/connection.h"
#include "histories/workload/capabilities.h"
#include "protocol/settings.h"

namespace redlin {

// Reads the settings from CONFIG GET and INFO, or else infers them from commands on `key`, which must be one
// of the run's and on this node. Adds to `capabilities.lacks` the features that cannot be judged under them.
// Does not fill in `missing_commands`. Throws TransportFailure.
Settings ask_settings(ConnectionPool& node, const std::string& key, Capabilities& capabilities);

// Those that CONFIG GET and INFO tell, for a server that must only be read. Throws TransportFailure.
Settings read_settings(ConnectionPool& node);

// The settings to assume when clients are spread over both servers. One that differs becomes unknown.
Settings common_settings(Settings first, const Settings& second);

// The commands of the table that this node does not know, among those that it may be sent. It is not asked
// about those that are `present`. Adds them to `capabilities.lacks`. Throws TransportFailure.
std::set<std::string> ask_missing_commands(ConnectionPool& node, Capabilities& capabilities,
                                           const std::set<std::string, std::less<>>& present);

}  // namespace redlin
