// Removes the keys that rounds leave behind, and no others.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "harness/play/round.h"
#include "harness/server/deployment.h"

namespace redlin {

// Safe to use from several threads at once. It does not throw: the next round will meet what has failed.
class Janitor {
 public:
  // Every key of the run starts with `run_prefix`.
  Janitor(Deployment& deployment, bool cluster, std::string run_prefix)
      : deployment_(deployment), cluster_(cluster), run_prefix_(std::move(run_prefix)) {}

  // The keys go at once in a cluster, and otherwise when enough of them have gathered.
  void clear_after(const Round& round, const History& history);
  // Removes the rest, then looks for a while for keys that scripts made up, or that were written late.
  void finish();

 private:
  using KeysByDatabase = std::map<std::uint32_t, std::vector<std::string>>;
  void remove(const KeysByDatabase& keys);
  void remove_from_cluster(const std::vector<std::string>& keys);
  void sweep(ConnectionPool& node, std::uint32_t database, std::int64_t deadline_ns);

  Deployment& deployment_;
  bool cluster_;
  std::string run_prefix_;
  std::mutex mutex_;
  KeysByDatabase gathered_{{0, {}}};  // A database stays here once it has been used.
  std::size_t gathered_count_ = 0;
};

}  // namespace redlin
