// The anomalies of one search: it saves each new one at once, investigates it later, and lists each only
// once. A faulty server may fail thousands of rounds, so most findings must cost no more than a count.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "harness/run/disguise.h"
#include "harness/run/inquest.h"

namespace redlin {

class Casebook {
 public:
  Casebook(Target& target, const RoundSource& source, const SearchOptions& options);

  // These are safe to call from several threads at once.
  void file(Finding finding);
  void file_undecided(const History& history, const std::string& reason);
  [[nodiscard]] bool has_open_cases() const { return has_open_cases_; }
  // One of them may end the search, or has broken the server.
  [[nodiscard]] bool has_urgent_case() const { return has_urgent_case_; }
  [[nodiscard]] std::size_t anomaly_count() const { return anomaly_count_; }

  // Shrinks and explains the open cases, while no other round is played. False if the search must end.
  bool investigate();

  // The anomalies, and what is undecided.
  Report close();

 private:
  // How a finding looks at first: its identity, and whether its program races.
  using Look = std::pair<std::string, bool>;
  // What has come of the findings with one look.
  struct Lead {
    std::string identity;  // Of the anomaly that the latest turned out to be. Empty until one has.
    bool settled = false;  // That anomaly has this very look.
    std::uint64_t meetings = 0;
    std::uint64_t uncounted = 0;  // Met before there was an anomaly to count them under.
  };

  static Look look_of(const Finding& finding) { return {finding.identity(), races(finding)}; }
  [[nodiscard]] bool is_allowed(const Finding& finding) const;
  void count(Lead& lead);
  void keep_one_breakdown(std::vector<Finding>& cases);
  std::chrono::nanoseconds shrink_budget_for(const Finding& finding);
  void supersede(Finding& finding, Finding better);
  [[nodiscard]] Anomaly anomaly_of(const Finding& finding) const;
  void list(const Finding& finding);
  Anomaly* anomaly_behind(const Disguise& disguise);
  std::optional<bool> unmask(const Finding& finding, Lead& lead);
  bool conclude(Finding finding);

  const RoundSource& source_;
  const SearchOptions& options_;
  bool owns_server_;
  Inquest inquest_;
  std::chrono::nanoseconds race_budget_left_;
  bool ended_ = false;

  std::mutex mutex_;
  Report report_;
  std::vector<Finding> open_;
  std::map<Look, Lead> leads_;
  // These are by identity.
  std::map<std::string, unsigned> disguises_met_;
  std::map<std::string, Disguise> listed_as_;  // The fault behind one may be found later.
  Report excused_;                             // The disguises of what the allow file accepts.
  std::atomic<bool> has_open_cases_{false};
  std::atomic<bool> has_urgent_case_{false};
  std::atomic<std::size_t> anomaly_count_{0};
  unsigned undecided_saved_ = 0;
};

}  // namespace redlin
