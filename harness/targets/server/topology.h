// Joins servers that we started into a primary with replicas, or into a cluster. Each function returns when
// they serve, and throws TargetError if they refuse or take a minute.
#pragma once

#include <span>

#include "harness/client/connection.h"

namespace redlin {

void attach_replica(ConnectionPool& replica, ConnectionPool& primary);

// The nodes get equal shares of the slots.
void form_cluster(std::span<ConnectionPool* const> nodes);
void await_cluster(std::span<ConnectionPool* const> nodes);

}  // namespace redlin
