// What client libraries send when they connect, or to keep a connection alive. No other connection can tell
// when such a command ran, so it is answered at once and is no step of a schedule.
#pragma once

#include <optional>

#include "model/server.h"

namespace redlin::programs {

// Outside MULTI.
bool is_local(const Command& command);

// Later replies on its connection depend on it, as on SELECT.
bool changes_connection(const Command& command);

// The model allows any answer to INFO and HELLO, but libraries read the server's version there.
Reply answer_local(model::Server& server, model::Server::ClientId client, const Command& command,
                   const Dialect& dialect);

// The newest release of the dialect, as a history's header names it.
std::string server_name_of(const Dialect& dialect);

}  // namespace redlin::programs
