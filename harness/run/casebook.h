// The anomalies of one search: it saves each new one at once, shrinks it later, and lists each only once.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "harness/run/judge.h"

namespace redlin {

class Casebook {
 public:
  Casebook(Target& target, const RoundSource& source, const SearchOptions& options)
      : target_(target), source_(source), options_(options) {}

  // These are safe to call from several threads at once.
  void file(Finding finding);
  void file_undecided(const History& history, const std::string& reason);
  [[nodiscard]] bool has_open_cases() const { return has_open_cases_; }
  [[nodiscard]] std::size_t anomaly_count() const { return anomaly_count_; }

  // Shrinks and explains the open cases, while no other round is played. False if the search must end.
  bool investigate();

  // The anomalies, and what is undecided.
  Report close() { return std::move(report_); }

 private:
  bool count_if_known(const Finding& finding);
  void try_to_save(Finding& finding);
  void find_what_broke(std::vector<Finding>& cases);
  std::optional<Finding> play_again(const Program& program, std::uint64_t seed);
  [[nodiscard]] bool shows_same(const Finding& original, const Finding& found);
  std::optional<Finding> shrunk(const Finding& finding);
  bool conclude(Finding finding);

  Target& target_;
  const RoundSource& source_;
  const SearchOptions& options_;
  bool target_gone_ = false;

  std::mutex mutex_;
  Report report_;
  std::vector<Finding> open_;
  std::map<std::string, std::string> final_identity_;  // For each that has been investigated.
  std::atomic<bool> has_open_cases_{false};
  std::atomic<std::size_t> anomaly_count_{0};
  unsigned undecided_saved_ = 0;
};

}  // namespace redlin
