// What replicas, restarts and moving slots promise, said as a history of one server.
//
// A replica shows the primary's state after some prefix of its order, and never an earlier one than it has
// shown on that connection. That is just what one server allows a read that was called earlier than it was.
// So its call moves back to that of the first write which is not known to have reached the replica.
#pragma once

#include <optional>

#include "histories/format/history.h"
#include "protocol/dialect.h"

namespace redlin {

// Each operation keeps its index. Nothing if the history can be judged as it is.
std::optional<History> as_one_server(const History& history, const Dialect& dialect);

// Null for a client of a primary.
const ServerNode* replica_of(const History& history, std::uint32_t client);

}  // namespace redlin
