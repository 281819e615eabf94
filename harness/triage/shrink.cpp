#include "harness/triage/shrink.h"

#include <algorithm>
#include <deque>

#include "histories/workload/requirements.h"
#include "histories/workload/shrink_tree.h"

namespace redlin {
namespace {

// A candidate that may pass by chance must fail this often, so that a replay will see it fail too.
constexpr std::uint32_t confirmations = 3;
// A race may shrink until it fails about once in this many runs, or half as often as it did.
constexpr std::uint32_t race_patience_min = 10;
// A race's explanation is small whatever its program's size, so more effort than this buys little.
constexpr std::uint32_t race_runs_max = 1500;
// Different edits often give one program.
constexpr std::size_t rejections_remembered = 256;

// Walks down the shrink tree. rapidcheck's own walk runs each candidate once, which would lose most races.
class Shrinker {
 public:
  Shrinker(const Program& failing, const Reproduces& reproduces, const ShrinkOptions& options)
      : reproduces_(reproduces), options_(options), best_(failing), original_(requirements_of(failing)) {}

  Shrunk shrink() && {
    const Clock::time_point deadline = Clock::now() + options_.budget;
    races_ = original_.races;
    deadline_ = deadline - (options_.budget / 2);
    const RunCounts counts =
        run(best_, races_ || original_.wait_ms == 0 ? confirmations + 1 : 2, 2 * runs_to_reproduce(best_));
    if (counts.failures == 0) return {.program = std::move(best_), .runs = runs_};
    always_fails_ = counts.failures == counts.runs;
    patience_ = 2 * counts.runs / counts.failures;
    runs_per_failure_ = counts.runs_per_failure();

    deadline_ = deadline - (options_.budget / 5);
    for (auto shrinks = shrink_tree(best_).shrinks(); race_runs_ <= race_runs_max && may_run();) {
      const auto candidate = shrinks.next();
      if (!candidate) break;
      if (accept(candidate->value())) shrinks = candidate->shrinks();
    }

    // The caller keeps the history of the latest failure, which may have been a rejected candidate's.
    deadline_ = deadline;
    if (latest_failure_ != best_) run(best_, 1, runs_to_reproduce(best_) + (10 * patience_));
    return {std::move(latest_failure_), true, runs_, runs_per_failure_};
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct RunCounts {
    std::uint32_t runs = 0;
    std::uint32_t failures = 0;
    [[nodiscard]] std::uint32_t runs_per_failure() const { return (runs + failures - 1) / failures; }
  };

  [[nodiscard]] bool may_run() const {
    return Clock::now() < deadline_ && !(options_.cancelled && options_.cancelled());
  }

  // Runs the program until it has failed `failures_wanted` times. Gives up once it has failed less often than
  // once in `patience` runs.
  RunCounts run(const Program& program, std::uint32_t failures_wanted, std::uint32_t patience) {
    RunCounts counts;
    while (counts.failures < failures_wanted && counts.runs < patience * (counts.failures + 1) && may_run()) {
      ++counts.runs;
      if (reproduces_(program)) ++counts.failures;
    }
    runs_ += counts.runs;
    if (counts.failures > 0) latest_failure_ = program;
    return counts;
  }

  // Whether a candidate asks no more of the server than the original. An edit can turn a value into a key
  // outside the prefix, or take a blocking pop out of its transaction, so that it really waits.
  [[nodiscard]] bool is_safe(const Requirements& candidate) const {
    return (!candidate.exclusive() || original_.exclusive()) && candidate.wait_ms <= original_.wait_ms &&
           (!candidate.timed || original_.timed);
  }

  // Makes the candidate the best so far, if it fails often enough.
  bool accept(Program candidate) {
    if (std::ranges::count(rejected_, candidate) > 0) return false;
    const Requirements requirements = requirements_of(candidate);
    if (!is_safe(requirements)) return false;

    // A fixed order that replaces a race gets one run to fail in, and must then keep failing.
    const bool ends_race = races_ && !requirements.races;
    const bool is_certain = !requirements.races && always_fails_ && !ends_race;
    std::uint32_t patience = is_certain || ends_race ? 1 : patience_;
    if (requirements.races) patience = std::max(patience, race_patience_min);
    const std::uint32_t wanted = is_certain ? 1 : confirmations;
    const RunCounts counts = run(candidate, wanted, patience);
    if (requirements.races) race_runs_ += counts.runs;
    if (counts.failures < wanted) {
      if (rejected_.size() == rejections_remembered) rejected_.pop_front();
      rejected_.push_back(std::move(candidate));
      return false;
    }
    if (ends_race) always_fails_ = true;
    patience_ = std::min(patience_, 4 * counts.runs / counts.failures);
    runs_per_failure_ = counts.runs_per_failure();
    best_ = std::move(candidate);
    races_ = requirements.races;
    return true;
  }

  const Reproduces& reproduces_;
  const ShrinkOptions& options_;
  Clock::time_point deadline_;  // Of the present step of shrink().

  Program best_;
  bool races_ = false;
  bool always_fails_ = false;
  std::uint32_t patience_ = 1;  // How many runs a candidate gets for each failure.
  std::uint32_t runs_per_failure_ = 1;

  Requirements original_;
  Program latest_failure_;
  std::deque<Program> rejected_;
  std::uint32_t runs_ = 0;
  std::uint32_t race_runs_ = 0;
};

}  // namespace

Shrunk shrink(const Program& failing, const Reproduces& reproduces, const ShrinkOptions& options) {
  return Shrinker(failing, reproduces, options).shrink();
}

}  // namespace redlin
