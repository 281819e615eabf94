// How likely a program is to show an anomaly that the run has already found. A round shows only its first
// anomaly, so such a program is wasted. Safe to use from several threads at once.
#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "histories/format/program.h"

namespace redlin::workload {

class FailureAvoidance {
 public:
  // By command_index(), with EVAL for every command that runs a script.
  using CommandSet = std::bitset<512>;

  // The features of a program by which failure rates are counted.
  struct Profile {
    explicit Profile(const Program& program);

    CommandSet named;           // As an anomaly's identity would name them.
    CommandSet passed_through;  // By scripts.
    // A command that fails against a watcher, or in a race, may be worth trying elsewhere.
    bool watches = false;
    bool races = false;
  };

  void note_failure(const Profile& profile, std::span<const std::string> commands);
  void note_use(const Profile& profile);
  void forbid(std::span<const std::string> commands);

  [[nodiscard]] bool is_active() const { return active_; }

  // The chance that it shows no known anomaly, going by similar programs so far. It is 0 only for forbidden
  // commands, since any other may have more faults to find.
  [[nodiscard]] double chance_of_clean_run(const Profile& profile) const;

 private:
  struct KnownFailure {
    CommandSet commands;
    std::uint64_t uses = 0;  // By programs that had all the commands, since the first failure.
    std::uint64_t failures = 0;
  };
  static std::size_t setting_of(const Profile& profile);

  std::atomic<bool> active_ = false;
  mutable std::mutex mutex_;
  std::array<std::vector<KnownFailure>, 4> known_;  // By whether the program watches, and whether it races.
  CommandSet forbidden_;
};

}  // namespace redlin::workload
