// What a run has found so far, and how likely a program is to meet it again. A round shows only its first
// anomaly, so one that meets a known anomaly is wasted. Safe to use from several threads at once.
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

  // What of a program bears on the anomalies that it may meet.
  struct Profile {
    explicit Profile(const Program& program);

    CommandSet named;           // As an anomaly's identity would name them.
    CommandSet passed_through;  // By scripts.
    // A command that fails against a watcher, or in a race, may be worth trying elsewhere.
    bool watches = false;
    bool races = false;
  };

  void note_meeting(const Profile& profile, std::span<const std::string> commands);
  void note_use(const Profile& profile);
  void forbid(std::span<const std::string> commands);

  [[nodiscard]] bool is_active() const { return active_; }

  // That it meets nothing known, going by the programs like it so far. It is 0 only for what is forbidden,
  // since a command may have other faults.
  [[nodiscard]] double chance_of_clean_run(const Profile& profile) const;

 private:
  struct Hazard {
    CommandSet commands;
    std::uint64_t uses = 0;  // By programs that had all the commands, since the first meeting.
    std::uint64_t meetings = 0;
  };
  static std::size_t setting_of(const Profile& profile);

  std::atomic<bool> active_ = false;
  mutable std::mutex mutex_;
  std::array<std::vector<Hazard>, 4> hazards_;  // By setting.
  CommandSet forbidden_;
};

}  // namespace redlin::workload
