// Holds a run to what the user requires of it, and reports what it left untested.
#pragma once

#include <atomic>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "harness/report/report.h"
#include "harness/runner/run_loop.h"
#include "histories/workload/capabilities.h"

namespace redlin {

// A missing-feature anomaly for each of these names that the target refused. They are spelled as
// coverage_name() does.
std::vector<Anomaly> missing_features(const Capabilities& target, std::span<const std::string> names);

// The same for all that `baseline` has. A feature that is lost whole is one anomaly.
std::vector<Anomaly> lost_features(const Capabilities& target, const Capabilities& baseline);
void add_lost_features(const Capabilities& target, const Capabilities& baseline, Report& report);

class RunCoverage {
 public:
  // Throws std::invalid_argument if a required name is skipped, or cannot be tested under these options.
  RunCoverage(Capabilities capabilities, std::vector<std::string> required);

  // The same rounds, each of which is searched for what is required. They borrow this object.
  RoundSource observe(RoundSource source);

  // Adds why each thing was left out, the features that were not tested, and each requirement that was not
  // met.
  void add_to(Report& report) const;

 private:
  struct Sought {
    std::string name;
    Capabilities evidence;  // Lacks just what counts, so that lacked_by() finds it, in scripts too.
    std::atomic<bool> seen{false};
  };
  void note(const Recording& recording);

  Capabilities capabilities_;
  std::vector<std::string> required_;
  std::deque<Sought> sought_;
};

}  // namespace redlin
