// Removes the keys that rounds leave behind, and no others.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "harness/client/round_and_recording.h"
#include "harness/targets/server/deployment.h"
#include "harness/targets/server/leftovers.h"

namespace redlin {

// Safe to use from several threads at once. It does not throw: the next round will meet what has failed.
class KeyCleaner {
 public:
  // Every key of the run starts with `run_prefix`.
  KeyCleaner(Deployment& deployment, const Capabilities& capabilities, std::string run_prefix);

  // The keys go at once in a cluster, and otherwise when enough of them have gathered.
  void clear_after(const Round& round, const History& history);
  // For a round after which the server may have hung, and would keep each call waiting.
  void leave_for_last_sweep(const Round& round);
  // Removes the rest, then looks for a while for keys that scripts made up, or that were written late.
  // Returns what stays, of this run and of others.
  std::vector<Leftovers> finish(bool server_is_gone);

 private:
  using KeysByDatabase = std::map<std::uint32_t, std::vector<std::string>>;
  void gather(const Round& round, std::span<const std::string> keys);
  bool remove(std::uint32_t database, std::span<const std::string> keys);
  bool remove_from_cluster(std::span<const std::string> keys);
  bool sweep(ConnectionPool& node, std::uint32_t database, std::int64_t deadline_ns, Leftovers& ours,
             Leftovers& others);

  Deployment& deployment_;
  bool cluster_;
  bool can_scan_;
  std::string run_prefix_;
  std::atomic<bool> missed_some_{false};
  std::mutex mutex_;
  KeysByDatabase gathered_{{0, {}}};  // A database stays here once it has been used.
  std::size_t gathered_count_ = 0;
};

}  // namespace redlin
