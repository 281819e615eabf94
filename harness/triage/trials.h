// Plays programs for an investigation: each on fresh keys and fresh connections, and judged.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "harness/triage/symptom.h"
#include "harness/triage/writer_priority_mutex.h"

namespace redlin {

// One server under investigation. Borrows the first three. Safe to use from several threads at once.
class TrialServer {
 public:
  TrialServer(Target& server, const CheckOptions& check_options, const AllowList& allow_list,
              std::chrono::milliseconds full_patience)
      : target(server), check(check_options), allow(allow_list), patience(full_patience) {}

  Target& target;
  const CheckOptions& check;
  const AllowList& allow;
  const std::chrono::milliseconds patience;

  // Makes it ready for more rounds. Once it is gone, nothing more is played.
  void recover();
  [[nodiscard]] bool is_gone() const { return gone_; }

  [[nodiscard]] const Dialect& dialect() const {
    return check.dialect != nullptr ? *check.dialect : dialect_of(target.info().server);
  }
  // Whether it has all the commands.
  [[nodiscard]] bool can_run(const Program& program) const;

  // Every failure is noted, as a rare one may never come again.
  void note(const FailedRound& failure);
  [[nodiscard]] bool has_failed_like(const FailedRound& rare) const;

  // A trial that broke the server, though it was not meant to, may be the cause of what other rounds saw.
  void add_suspect(FailedRound failure);
  [[nodiscard]] bool has_suspects() const;
  std::vector<FailedRound> take_suspects();

 private:
  std::atomic<bool> gone_{false};
  mutable std::mutex mutex_;
  std::set<std::pair<std::string, Symptom>> failures_;  // With their names.
  std::vector<FailedRound> suspects_;
};

// Thrown by trials that run beside other rounds, which must not restart the server.
struct ServerBroke {};

// The trials of one investigation on one server.
class Trials {
 public:
  using Accepts = std::function<bool(const FailedRound&)>;
  struct TrialResult {
    bool judged = false;  // False if it was not played, or is undecided.
    std::optional<FailedRound> failure;
  };

  // With a `background_lock`, other rounds go on meanwhile, and each trial holds that lock shared.
  Trials(TrialServer& server, std::function<bool()> is_cancelled,
         WriterPriorityMutex* background_lock = nullptr)
      : server_(server), is_cancelled_(std::move(is_cancelled)), background_lock_(background_lock) {}

  // Plays it once. It may break the server on purpose if `expected` is the kind of such a failure.
  TrialResult play(const Program& program, std::uint64_t seed, std::string_view expected = {});
  // Plays it and judges nothing but whether the server survives. The connections stay as it leaves them.
  std::optional<FailedRound> play_unjudged(const Program& program, std::string_view expected);
  // The first failure that `accepts` and the guard accept, in this many runs from the schedule of `like`.
  std::optional<FailedRound> first_failure(const Program& program, const FailedRound& like,
                                           std::uint32_t runs, const Accepts& accepts,
                                           std::uint32_t first_run = 0);

  // Restarts a server of ours. False for any other, or without `has_whole_server`.
  bool restart();

  [[nodiscard]] bool is_over() const;
  [[nodiscard]] TrialServer& server() const { return server_; }

  std::function<bool(const Program&)>
      guard;                        // Optional. A failure counts only for a program that it accepts.
  bool has_whole_server = true;     // No other trial is under way, so it may flush or restart the server.
  bool restarts_each_time = false;  // For a fault that leaves its trace in the server.
  bool hurries_hangs = false;       // Waits less for a hang, at the risk of seeing one too many.

 private:
  std::optional<RoundResult> record(const Program& program, std::uint64_t seed, std::string_view expected);
  void clear_up_after(const FailedRound& failure, std::string_view expected);

  TrialServer& server_;
  std::function<bool()> is_cancelled_;
  WriterPriorityMutex* background_lock_;
  std::uint32_t runs_on_connections_ = 0;  // Of races.
};

}  // namespace redlin
