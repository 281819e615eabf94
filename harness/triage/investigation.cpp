#include "harness/triage/investigation.h"

#include <algorithm>

#include <fmt/core.h>

#include "harness/triage/generalize.h"
#include "harness/triage/hidden_fault.h"
#include "harness/triage/reproducer.h"

namespace redlin {
namespace {

using enum Comparison::Result;

// How long a comparison waits for a race to show again.
constexpr std::chrono::milliseconds comparison_patience{300};
constexpr std::chrono::milliseconds same_rounds_budget{700};

}  // namespace

void note_comparison(const Comparison& comparison, FailedRound& failure) {
  failure.on_baseline = comparison.there;
  failure.reproduction = comparison.here.runs > 0 ? std::optional(comparison.here) : std::nullopt;
  failure.known = comparison.result == on_both;
  failure.is_too_rare = comparison.result == too_rare;
}

// A server that is not ours is not crashed on purpose.
bool Investigation::may_repeat(const FailedRound& failure) const {
  return budget.count() > 0 && (!failure.stopped_server() || here.server().target.info().has_process);
}

FailedRound Investigation::with_earlier_round(FailedRound failure) const {
  EarlierRoundSearch search = find_earlier_round(here, failure, earlier.all(), budget);
  if (!search.joined) {
    failure.remark =
        search.came_back
            ? fmt::format("It does not fail alone, but does after the {} rounds before it.",
                          search.rounds_tried)
            : fmt::format("It did not fail alone, nor after the {} rounds before it.", search.rounds_tried);
    return failure;
  }
  FailedRound joined = shrunk(here, *search.joined, budget).value_or(*search.joined);
  if (joined.failed_reproductions == 0 && joined.races() == failure.races())
    joined = generalized(here, std::move(joined), budget);
  if (!joined.is_generalized && failure.is_generalized) {
    joined.kind = failure.kind;
    joined.commands = failure.commands;
    joined.is_generalized = true;
  }
  joined.remark =
      "Its round did not fail alone. The case includes the part of an earlier round that it needs.";
  return joined;
}

FailedRound Investigation::minimal(FailedRound failure) const {
  if (!may_repeat(failure)) return failure;
  here.hurries_hangs = true;
  std::optional<FailedRound> smaller = shrunk(here, failure, budget);
  if (smaller) smaller = generalized(here, *std::move(smaller), budget);
  here.hurries_hangs = false;
  if (!smaller && failure.failed_reproductions == 0) return failure;
  if (!smaller) {
    std::optional<FailedRound> write = hidden_fault_behind(here, failure);
    if (write) smaller = shrunk(here, *write, budget);
    return smaller ? generalized(here, *std::move(smaller), budget) : with_earlier_round(std::move(failure));
  }
  if (needs_load(failure)) return with_whole_load(here, *std::move(smaller)).value_or(std::move(failure));

  const auto fails_again = [&] {
    const Program& program = *smaller->history().program;
    return here.first_failure(program, *smaller,
                              smaller->runs_per_failure > 1 ? runs_to_reproduce(program) : 2,
                              [&](const FailedRound& found) { return is_same_failure(*smaller, found); });
  };
  if (smaller->kind == kinds::server_hang) {
    // The shrinker waited only briefly, so a server that was slow for once may have misled it.
    std::optional<FailedRound> confirmed = fails_again();
    if (!confirmed && !here.is_over()) return failure;
    if (confirmed) smaller->result = std::move(confirmed->result);
  }
  // A race may miss by chance, and a breakdown has had its restarts.
  if (smaller->races() || smaller->broke_server() || !wants_fresh_server(*smaller) || !here.restart() ||
      fails_again() || here.is_over())
    return *std::move(smaller);
  smaller->failed_reproductions = 2;
  here.restarts_each_time = true;
  return with_earlier_round(*std::move(smaller));
}

// A fault that both builds have may need a state that only this server has been brought into.
void Investigation::try_after_same_rounds(FailedRound& failure) const {
  if (failure.known || failure.races() || failure.broke_server() ||
      !fails_after_same_rounds(*there, failure, earlier.all(), same_rounds_budget))
    return;
  failure.known = true;
  failure.is_too_rare = false;
  failure.on_baseline = {.runs = failure.on_baseline.value_or(Reproduction()).runs + 1, .failures = 1};
}

FailedRound Investigation::compared_and_minimal(FailedRound failure) const {
  Comparison first = compare(failure, here, *there, comparison_patience);
  // Some fault may have left the other server in a state in which much fails.
  if (first.result != on_both && !first.passes_there && there->restart())
    first = compare(failure, here, *there, comparison_patience);
  note_comparison(first, failure);
  if (first.result == on_both) {
    if (!wants_known_named()) return failure;
    FailedRound named = minimal(std::move(failure));
    note_comparison(first, named);
    return named;
  }
  // Where the other build fails in some other way, the shrinker must be free to remove what causes that.
  const bool is_proved_new = first.result == only_here && first.passes_there;
  Investigation thorough = *this;
  if (is_proved_new) {
    thorough.budget = new_fault_budget;
    // Otherwise the shrinker could slip from the new fault to one that both builds have.
    here.guard = [&](const Program& program) {
      const Trials::TrialResult theirs = there->play(program, failure.seed());
      return theirs.judged && !theirs.failure;
    };
  }
  FailedRound smaller = thorough.minimal(failure);
  here.guard = {};
  const bool has_shrunk = smaller.history().program != failure.history().program;
  Comparison last = has_shrunk ? compare(smaller, here, *there, comparison_patience) : first;
  if (is_proved_new && (last.result != only_here || !last.passes_there)) {
    if (last.result == on_both) smaller = std::move(failure);
    last = first;
  }
  // The smallest case fails on both builds, if not alike. That is new only if the other cannot run it at all.
  if (last.result == only_here && !last.passes_there && there->server().can_run(*smaller.history().program)) {
    last.result = on_both;
    last.there.failures = last.there.runs;
  }
  note_comparison(last, smaller);
  if (last.passes_there) try_after_same_rounds(smaller);
  return smaller;
}

FailedRound Investigation::cause_of(FailedRound failure) const {
  failure.path.clear();
  failure.log_path.clear();
  if (!failure.history().program) return failure;
  const std::vector<std::string> first_named = failure.commands;
  if (budget.count() > 0 || there != nullptr) {
    std::optional<FailedRound> likelier = serialized(here, failure);
    if (!likelier) likelier = concentrated(here, failure);
    if (likelier) failure = *std::move(likelier);
  }
  FailedRound cause =
      there != nullptr ? compared_and_minimal(std::move(failure)) : minimal(std::move(failure));
  if (cause.is_generalized) add_also_through(cause.also_through, cause.commands, first_named);
  return cause;
}

}  // namespace redlin
