// Turns the failed rounds of a run into a report with one small example of each cause.
//
// In come rounds that judge() has found to fail. Out go the report's anomalies, and a history file for each.
// This folder may play programs on the target and its baseline, and writes and removes its own files in the
// output folder.
//
// A faulty server may fail thousands of rounds. They are grouped by their first name, which is the
// explanation's guess. The first of each group is investigated (investigation.h), and later ones as time
// allows. The rest are counted under the cause that their group last led to.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "harness/triage/findings.h"
#include "harness/triage/investigation.h"
#include "harness/triage/run_clock.h"

namespace redlin {

// Borrows what it refers to.
struct TriageOptions {
  std::uint64_t seed;
  bool keep_going;
  std::chrono::milliseconds shrink_budget;
  RunClock& clock;
  const std::string& out_folder;
  const ReplayCommand& replay_command;
  // Held to have the servers to oneself. Slow cases are investigated beside the run, and share it.
  WriterPriorityMutex& whole_server;
  // Optional. Told the commands that have been shown to crash or hang the server.
  std::function<void(std::span<const std::string> commands)> broke_server;
  // The server is the baseline, so only what the other lacks is wanted, and nothing is saved.
  bool is_baseline = false;
};

class Triage {
 public:
  // `other` is the build to compare with, or null.
  Triage(TrialServer& server, TrialServer* other, TriageOptions options);
  ~Triage();

  // These are safe to call from several threads at once.
  void add(FailedRound failure);
  void add_passed(Program program) { earlier_.add(std::move(program)); }
  void add_undecided(const History& history, const std::string& reason,
                     const std::optional<StuckPoint>& stuck);
  [[nodiscard]] bool has_pending() const { return has_pending_; }
  // A pending failure will end the run, or has broken the server.
  [[nodiscard]] bool has_urgent() const { return has_urgent_ || server_.has_suspects(); }
  [[nodiscard]] bool has_failures() const { return has_failures_; }
  [[nodiscard]] bool has_ended() const { return ended_ || server_.is_gone(); }
  [[nodiscard]] std::size_t anomaly_count() const { return anomaly_count_; }

  // Investigates the pending failures, or starts to. No round may be played meanwhile.
  void investigate();

  // Ends the investigations. It may throw as the target does, and the report then has what was found before.
  void finish();
  // The anomalies, and what is undecided.
  Report take_report();

 private:
  struct Job {
    FailedRound round;
    bool is_optional = false;  // It is only counted if investigations have had their share of the time.
    bool was_put_back = false;
  };
  struct FailureGroup {
    std::optional<Cause> cause;  // That its latest investigation led to.
    bool is_excused = false;     // That cause does not fail the run.
    bool is_final = false;       // It is the group's own name, so no other example is needed.
    std::uint64_t failures = 0;
    std::uint64_t uncounted = 0;  // Failures not yet added to the occurrences of an anomaly.
    unsigned waiting = 0;         // Its jobs that have not ended.
  };

  // These are called with the mutex held.
  FailureGroup& group_of(const FailedRound& failure);
  void count(FailureGroup& group, const FailedRound& failure);
  [[nodiscard]] std::optional<Cause> torn_read_behind(const FailedRound& failure) const;
  void start_in_background(Job job);

  [[nodiscard]] bool has_time_to_spare() const;
  [[nodiscard]] std::int64_t time_left_ns() const;
  [[nodiscard]] std::chrono::nanoseconds budget_for(const FailedRound& failure, bool ends_run) const;
  void keep_one_server_failure(std::vector<Job>& jobs, std::vector<FailedRound> suspects);
  void work_in_background();
  void run_or_start(std::vector<Job> jobs);
  void run(Job& job, bool is_in_background);
  void conclude(FailedRound cause, const FailedRound& round);
  void settle_rare(FailedRound rare);
  void stop_workers();

  TrialServer& server_;
  TrialServer* other_;
  TriageOptions options_;
  const bool is_gate_;  // Some anomalies may not fail the run.
  EarlierRounds earlier_;
  std::atomic<std::int64_t> spent_ns_{0};  // In investigate().
  std::atomic<bool> has_pending_{false};
  std::atomic<bool> has_urgent_{false};
  std::atomic<bool> has_failures_{false};
  std::atomic<bool> fails_run_{false};
  std::atomic<bool> ended_{false};
  std::atomic<std::size_t> anomaly_count_{0};

  std::mutex mutex_;  // Guards all below.
  Findings findings_;
  std::vector<Job> pending_;
  std::map<std::string, FailureGroup> groups_;
  // By group, a case that the baseline has too. Its name can wait until there is time to spare.
  std::map<std::string, FailedRound> unnamed_;
  std::map<std::string, FailedRound> rare_;  // By name, a case that has been too rare to compare.
  unsigned restarts_ = 0;
  std::deque<Job> slow_jobs_;
  std::size_t slow_jobs_open_ = 0;
  std::condition_variable slow_jobs_changed_;
  std::vector<std::thread> workers_;
  bool stops_workers_ = false;
  std::exception_ptr error_;  // Of a worker.
};

}  // namespace redlin
