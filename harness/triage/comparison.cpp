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
  // A server that cannot be restarted breaks down only once, so that has to do for all its runs.
  const bool is_repeatable = !failure.stopped_server() || here.server().target.info().has_process;
  const std::uint32_t quiet_runs_max = runs_to_reproduce(program) * (failure.races() ? 20 : 2);
  Comparison result;
  std::int64_t until_ns = monotonic_ns() + patience.count();
  for (std::uint64_t run = 0, quiet_runs = 0; quiet_runs < quiet_runs_max && !there.is_over();
       ++run, ++quiet_runs) {
    if (quiet_runs >= certain_failures_needed && monotonic_ns() >= until_ns) break;
    const Trials::TrialResult theirs = there.play(program, failure.seed() + run, failure.kind);
    if (!theirs.judged) continue;
    ++result.there.runs;
    if (theirs.failure && is_same_failure(failure, *theirs.failure)) {
      ++result.there.failures;
      result.finding = Comparison::Finding::on_both;
      break;
    }
    result.passes_there = result.passes_there && !theirs.failure;

    ++result.here.runs;
    if (is_repeatable) {
      const std::optional<FailedRound> ours = here.play(program, failure.seed() + run, failure.kind).failure;
      if (!ours || !is_same_failure(failure, *ours)) continue;
    }
    quiet_runs = 0;
    until_ns = monotonic_ns() + patience.count();
    const bool is_certain = ++result.here.failures == result.here.runs && !failure.races();
    if (result.here.failures >= (is_certain ? certain_failures_needed : failures_needed)) {
      result.finding = Comparison::Finding::only_here;
      break;
    }
  }
  return result;
}

}  // namespace redlin
