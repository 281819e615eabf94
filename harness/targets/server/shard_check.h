// Finds out whether a proxy would spread one round's keys over several shards. Commands on two keys would
// then fail, or write a key on a shard where no DEL can reach it.
#pragma once

#include <string>

#include "harness/client/connection.h"

namespace redlin {

// Throws TargetError, with the remedy, if it would. Call it before any command writes two keys.
// `tagged_prefix` must hold a hash tag, and `has_hash_tag` tells whether the rounds' keys will. Throws
// TransportFailure too.
void require_one_shard(ConnectionPool& node, const std::string& tagged_prefix, bool has_hash_tag);

}  // namespace redlin
