// Turns the failed rounds of a run into a report with one small example of each anomaly.
//
// In come rounds that judge() has found to fail. Out go the report's anomalies, and a history file for each.
// This folder may play programs on the target, and writes and removes its own files in the output folder.
//
// Shrinking may change an anomaly's name, but a wrong reply that the allow file does not accept is never
// replaced by one that it does. So shrinking cannot turn a failed run into a pass.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "harness/triage/reproducer.h"

namespace redlin {

// Borrows what it refers to.
struct TriageOptions {
  std::uint64_t seed;
  bool keep_going;
  std::chrono::milliseconds shrink_budget;
  const AllowList& allow;
  const CheckOptions& check;
  const std::string& out_folder;
  const ReplayCommand& replay_command;
  // Optional. Told the commands that have been shown to crash or hang the server.
  std::function<void(std::span<const std::string> commands)> broke_server;
};

class Triage {
 public:
  Triage(Target& target, TriageOptions options);

  // These are safe to call from several threads at once. A new failure is saved at once, and waits for
  // investigate(). A faulty server may fail thousands of rounds, so a known one is only counted.
  void add(FailedRound failure);
  void add_undecided(const History& history, const std::string& reason);
  [[nodiscard]] bool has_pending() const { return has_pending_; }
  // A pending failure will end the run, or has broken the server.
  [[nodiscard]] bool has_urgent() const { return has_urgent_; }
  [[nodiscard]] std::size_t anomaly_count() const { return anomaly_count_; }

  // Shrinks and lists the pending failures. No other round may be played meanwhile. False if the run must
  // end.
  bool investigate();

  // The anomalies, and what is undecided.
  Report take_report() { return std::move(report_); }

 private:
  // Failures are grouped by their identity, and by whether their programs race.
  using Signature = std::pair<std::string, bool>;
  struct FailureBucket {
    std::string listed_as;  // The identity that its latest failure was shrunk to. Empty until one was.
    bool is_final = false;  // The report has an example with this very signature, so no other is needed.
    std::uint64_t failures = 0;
    std::uint64_t uncounted = 0;  // Failures not yet added to the occurrences of an anomaly.
  };

  FailureBucket& bucket_of(const FailedRound& failure) {
    return buckets_[{failure.identity(), failure.races()}];
  }
  void add_occurrences(FailureBucket& bucket);
  void keep_one_server_failure(std::vector<FailedRound>& cases);
  std::chrono::nanoseconds shrink_budget_for(const FailedRound& failure);
  void replace(FailedRound& failure, std::optional<FailedRound> better);
  void shrink_and_list(FailedRound& failure);
  void list(const FailedRound& failure);

  TriageOptions options_;
  bool owns_server_;
  Reproducer reproducer_;
  std::chrono::nanoseconds race_budget_left_;
  bool ended_ = false;

  std::mutex mutex_;
  Report report_;
  std::vector<FailedRound> pending_;
  std::map<Signature, FailureBucket> buckets_;
  std::atomic<bool> has_pending_{false};
  std::atomic<bool> has_urgent_{false};
  std::atomic<std::size_t> anomaly_count_{0};
  unsigned undecided_saved_ = 0;
};

}  // namespace redlin
