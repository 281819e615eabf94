// Judges a history of several nodes, as of a cluster. Each primary has its own keys, scripts and functions.
#pragma once

#include "checker/redis/history_check.h"

namespace redlin {

// `check` judges a history as that of one server.
RedisVerdict check_nodes(const History& history, const CheckOptions& options,
                         RedisVerdict (*check)(const History&, const CheckOptions&));

}  // namespace redlin
