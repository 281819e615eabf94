// Finds out what a failed round really shows, by playing smaller programs on the target. No other round may
// be in play meanwhile.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>

#include "harness/run/judge.h"

namespace redlin {

class Inquest {
 public:
  // Whether the search has already listed this anomaly, or accepts it.
  using IsKnown = std::function<bool(const Finding&)>;

  Inquest(Target& target, const CheckOptions& options, IsKnown is_known)
      : target_(target), options_(options), is_known_(std::move(is_known)) {}

  // Makes the target ready for more rounds. Once it is gone, nothing more is played.
  void recover();
  [[nodiscard]] bool target_gone() const { return target_gone_; }

  // Each of these gives the finding of a new run, or nothing if none failed in the same way.

  // From a few runs of what led up to the wrong reply, with one client sending at a time.
  std::optional<Finding> in_order(const Finding& finding);
  // Notes in `finding` if it never came back.
  std::optional<Finding> shrunk(Finding& finding, std::chrono::nanoseconds budget);
  // Every round in flight sees a crash or a hang. This gives the one that causes it, with the command at
  // fault if that shows. The server must be ours.
  std::optional<Finding> cause_of_breakdown(std::span<const Finding> witnesses);

 private:
  std::optional<Finding> play(const Program& program, std::uint64_t seed, bool may_hang = false);
  [[nodiscard]] bool may_replace(const Finding& best, const Finding& found) const;
  std::optional<Finding> breaks_server(const Finding& witness, const Program& program);
  Finding narrowed_to_one_command(Finding breakdown);
  Finding with_least_preparation(Finding breakdown);

  Target& target_;
  const CheckOptions& options_;
  IsKnown is_known_;
  bool target_gone_ = false;
  std::uint32_t runs_on_connections_ = 0;
};

// Whether two clients of its program send at once. False if it has no program.
bool races(const Finding& finding);

}  // namespace redlin
