#include "harness/triage/comparison.h"

#include "harness/client/scheduler.h"

namespace redlin {
namespace {

constexpr std::uint64_t failures_needed = 16;
constexpr std::uint64_t certain_failures_needed = 5;

}  // namespace

Comparison compare(const FailedRound& failure, Trials& here, Trials& there,
                   std::chrono::nanoseconds patience) {
  const Program& program = *failure.history().program;
  // A server that cannot be restarted breaks down only once, which then counts for each of its runs.
  const bool is_repeatable = !failure.stopped_server() || here.server().target.info().has_process;
  const std::uint32_t quiet_runs_max = runs_to_reproduce(program) * (failure.races() ? 20 : 2);
  Comparison comparison;
  std::uint64_t other_failures = 0;
  std::int64_t until_ns = monotonic_ns() + patience.count();
  for (std::uint64_t run = 0, quiet_runs = 0; quiet_runs < quiet_runs_max && !there.is_over();
       ++run, ++quiet_runs) {
    if (quiet_runs >= certain_failures_needed && monotonic_ns() >= until_ns) break;
    const Trials::TrialResult theirs = there.play(program, failure.seed() + run, failure.kind);
    if (!theirs.judged) continue;
    ++comparison.there.runs;
    if (theirs.failure && is_same_failure(failure, *theirs.failure)) {
      ++comparison.there.failures;
      comparison.result = Comparison::Result::on_both;
      break;
    }
    if (theirs.failure) ++other_failures;
    comparison.passes_there = 2 * other_failures <= comparison.there.runs;

    ++comparison.here.runs;
    if (is_repeatable) {
      const std::optional<FailedRound> ours = here.play(program, failure.seed() + run, failure.kind).failure;
      if (!ours || !is_same_failure(failure, *ours)) continue;
    }
    quiet_runs = 0;
    until_ns = monotonic_ns() + patience.count() * static_cast<std::int64_t>(comparison.here.failures + 2);
    const bool is_certain = ++comparison.here.failures == comparison.here.runs && !failure.races();
    if (comparison.here.failures >= (is_certain ? certain_failures_needed : failures_needed)) {
      comparison.result = Comparison::Result::only_here;
      break;
    }
  }
  if (!is_repeatable) comparison.here = {};
  return comparison;
}

}  // namespace redlin
