#include "harness/triage/candidate_runner.h"

#include <algorithm>

namespace redlin::shrinking {
namespace {

constexpr std::uint32_t confirmations = 3;
// A race may shrink until it fails about once in this many runs, or half as often as it did.
constexpr std::uint32_t race_patience_min = 10;
// A race's explanation is small whatever its program's size, so more effort than this buys little.
constexpr std::uint32_t race_runs_max = 1500;
constexpr std::size_t rejections_remembered = 256;

}  // namespace

CandidateRunner::CandidateRunner(const Program& failing, const Reproduces& reproduces,
                                 const ShrinkOptions& options)
    : reproduces_(reproduces),
      options_(options),
      deadline_(Clock::now() + options.budget),
      search_deadline_(deadline_ - (options.budget / 5)),
      best_(failing),
      best_needs_(requirements_of(failing)),
      original_needs_(best_needs_) {
  const std::uint32_t wanted = best_needs_.races ? confirmations : 2;
  const auto counts = run(best_, wanted, 2 * runs_to_reproduce(best_), deadline_ - (options.budget / 2));
  always_fails_ = counts.failures == counts.runs;
  if (reproduced_) patience_ = 2 * counts.runs / counts.failures;
}

bool CandidateRunner::is_over() const {
  return !reproduced_ || race_runs_ > race_runs_max || Clock::now() >= search_deadline_ ||
         (options_.cancelled && options_.cancelled());
}

CandidateRunner::RunCounts CandidateRunner::run(const Program& program, std::uint32_t failures_wanted,
                                                std::uint32_t patience, Clock::time_point until) {
  RunCounts counts;
  while (counts.failures < failures_wanted && counts.runs < patience * (counts.failures + 1) &&
         Clock::now() < until && !(options_.cancelled && options_.cancelled())) {
    ++counts.runs;
    if (reproduces_(program)) ++counts.failures;
  }
  runs_ += counts.runs;
  if (counts.failures > 0) {
    reproduced_ = true;
    latest_failure_ = program;
  }
  return counts;
}

// Whether a candidate asks no more of the server than the original. An edit can turn a value into a key
// outside the prefix, or take a blocking pop out of its transaction, so that it really waits.
bool CandidateRunner::is_safe(const Requirements& requirements) const {
  return (!requirements.exclusive() || original_needs_.exclusive()) &&
         requirements.wait_ms <= original_needs_.wait_ms && (!requirements.timed || original_needs_.timed);
}

bool CandidateRunner::attempt(Program candidate) {
  if (is_over() || candidate.clients.empty() || candidate == best_) return false;
  if (std::ranges::find(rejected_, candidate) != rejected_.end()) return false;
  auto requirements = requirements_of(candidate);
  if (!is_safe(requirements)) return false;

  // A fixed order that replaces a race gets one run to fail in, and must then keep failing.
  const bool ends_race = races() && !requirements.races;
  const bool is_certain = !requirements.races && always_fails_ && !ends_race;
  std::uint32_t patience = is_certain || ends_race ? 1 : patience_;
  if (requirements.races) patience = std::max(patience, race_patience_min);
  const std::uint32_t wanted = is_certain ? 1 : confirmations;
  const auto counts = run(candidate, wanted, patience, search_deadline_);
  if (requirements.races) race_runs_ += counts.runs;
  if (counts.failures < wanted) {
    if (rejected_.size() == rejections_remembered) rejected_.erase(rejected_.begin());
    rejected_.push_back(std::move(candidate));
    return false;
  }
  if (ends_race) always_fails_ = true;
  patience_ = std::min(patience_, 4 * counts.runs / counts.failures);
  best_ = std::move(candidate);
  best_needs_ = std::move(requirements);
  ++successes_;
  return true;
}

Shrunk CandidateRunner::finish() && {
  // The caller keeps the history of the latest failure. If that was a rejected candidate's, the best program
  // is run until it fails again.
  if (reproduced_ && latest_failure_ != best_)
    run(best_, 1, runs_to_reproduce(best_) + (10 * patience_), deadline_);
  return {
      .program = std::move(reproduced_ ? latest_failure_ : best_), .reproduced = reproduced_, .runs = runs_};
}

}  // namespace redlin::shrinking
