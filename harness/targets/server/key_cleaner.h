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

namespace redlin {

// "redlin:" and a random name. It is not from the seed, as two runs with one seed may share a server.
std::string new_run_prefix();

// Safe to use from several threads at once. It does not throw: if the server has failed, the next round
// reports that.
class KeyCleaner {
 public:
  // Every key of the run starts with `run_prefix`.
  KeyCleaner(Deployment& deployment, const Capabilities& capabilities, std::string run_prefix);

  // Removes the round's keys: at once if they have a hash tag, and otherwise in batches.
  void clear_after(const Round& round, const History& history);
  // In place of clear_after(), when the server may have hung and each DEL would time out.
  void leave_for_final_scan(const Round& round);
  // Removes the pending keys, then scans for a second for those that scripts named themselves or that were
  // written late. Returns what remains, of this run and of others.
  std::vector<LeftoverKeys> finish(bool server_is_gone);

 private:
  using KeysByDatabase = std::map<std::uint32_t, std::vector<std::string>>;
  void add_pending(const Round& round, std::span<const std::string> keys);
  bool remove(std::uint32_t database, std::span<const std::string> keys);
  bool remove_from_cluster(std::span<const std::string> keys);
  bool scan_and_remove(ConnectionPool& node, std::uint32_t database, std::int64_t deadline_ns,
                       LeftoverKeys& ours, LeftoverKeys& others);

  Deployment& deployment_;
  bool cluster_;
  bool can_scan_;
  std::size_t keys_in_a_batch_;
  std::string run_prefix_;
  std::atomic<bool> missed_some_{false};
  std::mutex mutex_;
  KeysByDatabase pending_{{0, {}}};  // A database stays here once it has been used.
  std::size_t pending_count_ = 0;
};

}  // namespace redlin
