// The baseline's side of a run. It plays some of the rounds that the target has passed, to find what the
// target has fixed.
#pragma once

#include <mutex>
#include <set>
#include <string>

#include "harness/triage/triage.h"

namespace redlin {

class BaselineSearch {
 public:
  // Borrows both servers. `options` are the target's.
  BaselineSearch(Target& baseline, TrialServer& target, TriageOptions options);

  // Safe to call from several threads at once.
  void play(const Program& program, std::uint64_t seed);
  // Names the baseline, and lists what only it has.
  void add_to(Report& report);

  TrialServer server;
  Triage triage;

 private:
  TriageOptions own_options(TriageOptions options);
  bool is_fatal(const Program& program);

  std::mutex mutex_;
  std::set<std::string> fatal_;  // Commands that crash or hang it.
};

}  // namespace redlin
