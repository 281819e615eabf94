// Plays variants of a failed round on the target, to find a simpler one that fails in the same way. No other
// round may run meanwhile.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>

#include "harness/triage/judge.h"

namespace redlin {

class Reproducer {
 public:
  // Whether the report already has this anomaly.
  using IsListed = std::function<bool(const FailedRound&)>;

  // Borrows the first three.
  Reproducer(Target& target, const CheckOptions& options, const AllowList& allow, IsListed is_listed)
      : target_(target), options_(options), allow_(allow), is_listed_(std::move(is_listed)) {}

  // Makes the target ready for more rounds. Once it is gone, nothing more is played.
  void recover();
  [[nodiscard]] bool target_gone() const { return target_gone_; }

  // Each of these gives the failure of a new run, or nothing if none failed in the same way. A wrong reply
  // that the allow file accepts never counts as the same.

  // Plays what led up to the wrong reply with one client sending at a time, in a few orders.
  std::optional<FailedRound> serialized(const FailedRound& failure);
  // Runs the shrinker. Notes in `failure` if it never failed again.
  std::optional<FailedRound> shrunk(FailedRound& failure, std::chrono::nanoseconds budget);
  // Of the rounds that saw a crash or a hang, finds the one that causes it, and the command if that shows.
  // This crashes the server again, so it must be ours.
  std::optional<FailedRound> cause_of_server_failure(std::span<const FailedRound> suspects);

 private:
  std::optional<FailedRound> play(const Program& program, std::uint64_t seed, bool may_hang = false);
  std::optional<FailedRound> breaks_server(const FailedRound& suspect, const Program& program);
  FailedRound narrowed_to_one_command(FailedRound server_failure);
  FailedRound with_shortest_setup(FailedRound server_failure);

  Target& target_;
  const CheckOptions& options_;
  const AllowList& allow_;
  IsListed is_listed_;
  bool target_gone_ = false;
  std::uint32_t runs_on_connections_ = 0;
};

}  // namespace redlin
