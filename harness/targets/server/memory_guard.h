// Keeps a run from pushing a server's own data out of memory, and from judging a server that evicts.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "harness/client/connection.h"

namespace redlin {

// Safe to use from several threads at once. Its functions throw TargetError to end the run.
class MemoryGuard {
 public:
  // `assume_room` is --assume-room: go on with a server that does not tell its limit.
  explicit MemoryGuard(bool assume_room) : assume_room_(assume_room) {}

  // Call it before a node is sent anything else, as Redis allocates 24 kB at the first use of each command.
  // Only the first call for a node asks it. Throws TransportFailure too.
  void require_room(ConnectionPool& node);
  // Call it after each round. With `may_skip`, a node whose room is not watched is asked only every 50 ms.
  void require_no_eviction(ConnectionPool& node, bool may_skip);

  // The least room that a node had at first. Nothing if none has a limit.
  [[nodiscard]] std::optional<std::int64_t> room_bytes();

 private:
  struct Watched {
    std::optional<std::int64_t> limit_bytes;   // Only if its room is to be watched.
    std::optional<std::int64_t> evicted_keys;  // Only if it counts them.
    bool has_info = false;
    std::string shard_key;  // If not empty, the node is a proxy, and this is the shard that holds that key.
    std::int64_t skip_until_ns = 0;
  };
  void require_room_on(ConnectionPool& node, const std::string& shard_key);
  void require_no_eviction_on(ConnectionPool& node, Watched& shared, bool may_skip);

  bool assume_room_;
  std::mutex mutex_;
  std::multimap<const ConnectionPool*, Watched> nodes_;
  std::optional<std::int64_t> room_bytes_;
};

}  // namespace redlin
