#include "harness/triage/investigation.h"

#include <algorithm>

#include <fmt/core.h>

#include "harness/triage/generalize.h"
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
    std::optional<FailedRound> write = wrong_write_behind(here, failure);
    return write ? minimal(*std::move(write)) : with_earlier_round(std::move(failure));
  }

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

FailedRound Investigation::cause_of(FailedRound failure) const {
  failure.path.clear();
  failure.log_path.clear();
  if (!failure.history().program) return failure;
  const std::vector<std::string> first_named = failure.commands;
  bool passes_there = false;
  const auto finish = [&](FailedRound cause) {
    // A fault that both builds have may need a state that only this server has been brought into.
    const bool seems_new = passes_there && !cause.known && !cause.is_too_rare;
    if (seems_new && !cause.races() && !cause.broke_server() &&
        fails_after_same_rounds(*there, cause, earlier.all(), same_rounds_budget)) {
      cause.known = true;
      cause.on_baseline = {.runs = cause.on_baseline->runs + 1, .failures = 1};
    }
    if (cause.is_generalized) add_also_through(cause.also_through, cause.commands, first_named);
    return cause;
  };
  if (budget.count() > 0 || there != nullptr) {
    std::optional<FailedRound> likelier = serialized(here, failure);
    if (!likelier) likelier = concentrated(here, failure);
    if (likelier) failure = *std::move(likelier);
  }
  if (there == nullptr) return finish(minimal(std::move(failure)));

  const Comparison first = compare(failure, here, *there, comparison_patience);
  note_comparison(first, failure);
  passes_there = first.passes_there;
  if (first.result == on_both) {
    if (!wants_known_named()) return failure;
    FailedRound named = minimal(std::move(failure));
    note_comparison(first, named);
    return finish(std::move(named));
  }
  // Otherwise the shrinker could slip from the new fault to one that both builds have.
  if (first.result == only_here && first.passes_there) {
    here.guard = [&](const Program& program) {
      const Trials::TrialResult theirs = there->play(program, failure.seed());
      return theirs.judged && !theirs.failure;
    };
  }
  Investigation thorough = *this;
  if (first.result == only_here) thorough.budget = new_fault_budget;
  FailedRound smaller = thorough.minimal(failure);
  const bool was_guarded = std::exchange(here.guard, {}) != nullptr;
  if (smaller.history().program == failure.history().program) {
    note_comparison(first, smaller);
    return finish(std::move(smaller));
  }
  const Comparison second = compare(smaller, here, *there, comparison_patience);
  // The first comparison is proof of a new fault, unless another fault of the baseline may have hidden it.
  const bool stands = first.result == only_here && (was_guarded || second.result == too_rare);
  if (stands && second.result == on_both) return finish(std::move(failure));
  note_comparison(stands && second.result == too_rare ? first : second, smaller);
  return finish(std::move(smaller));
}

}  // namespace redlin
