#include "harness/triage/reproducer.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "harness/triage/serialize.h"
#include "harness/triage/shrink.h"
#include "histories/workload/program_edits.h"
#include "histories/workload/script_catalogue.h"

namespace redlin {
namespace {

std::vector<OperationIndex> first_operations(std::size_t count) {
  std::vector<OperationIndex> operations(count);
  std::iota(operations.begin(), operations.end(), 0);
  return operations;
}

Command load_step() { return {"EVAL", workload::scripts::spin, "0", "10000000"}; }

// About a second of work for the server, in steps between which it can notice how busy it is.
Program after_load(const Program& program) {
  constexpr std::uint32_t steps = 24;
  Program load{.clients = {{}}, .key_prefix = program.key_prefix};
  for (std::uint32_t step = 0; step < steps; ++step)
    load.clients[0].push_back({.phase = step, .commands = {load_step()}});
  return shrinking::after(load, program, 0);
}

Program unanswered_part(const History& history) {
  std::vector<OperationIndex> unanswered = in_order_of(history, &Operation::call_ns);
  std::erase_if(unanswered, [&](OperationIndex index) { return !history.operations[index].lost; });
  return serial_program(history, unanswered, Pipelining::as_recorded);
}

}  // namespace

std::optional<FailedRound> serialized(Trials& trials, const FailedRound& failure) {
  const History& history = failure.history();
  if (!failure.explanation || !can_serialize(history)) return std::nullopt;
  const Explanation& explanation = *failure.explanation;
  const bool raced = failure.races();
  const auto all = raced ? leading_up_to(history, explanation.order, explanation.culprit)
                         : first_operations(explanation.culprit + 1);
  auto evidence = all;
  std::erase_if(evidence, [&](OperationIndex index) {
    return !std::ranges::binary_search(explanation.operations, index);
  });
  // The explanation's few operations are often enough by themselves.
  const auto is_identical = [&](const FailedRound& found) { return found.identity() == failure.identity(); };
  if (auto found =
          trials.first_failure(serial_program(history, evidence, Pipelining::none), failure, 1, is_identical))
    return found;

  std::vector<Program> orders = {serial_program(history, all, Pipelining::as_recorded)};
  if (raced && evidence.size() < explanation.operations.size()) {
    // The wrong reply may be due to a write that was still under way, so send that first.
    auto order = explanation.order;
    std::ranges::copy_if(explanation.operations, std::back_inserter(order), [&](OperationIndex index) {
      return history.operations[index].client != history.operations[explanation.culprit].client;
    });
    orders.push_back(
        serial_program(history, leading_up_to(history, order, explanation.culprit), Pipelining::none));
  }
  // The server's own order is likely near that of the replies, or of the calls.
  for (const auto time : {&Operation::return_ns, &Operation::call_ns}) {
    if (!raced) break;
    const auto order = in_order_of(history, time, history.operations[explanation.culprit].return_ns);
    orders.push_back(serial_program(history, order, Pipelining::as_recorded));
  }
  for (std::uint32_t order = 0; raced && order < 4; ++order)
    orders.push_back(shrinking::in_fixed_order(*history.program, order));
  for (const Program& program : orders) {
    if (auto found =
            trials.first_failure(program, failure, 1, std::bind_front(is_same_fault, std::cref(failure))))
      return found;
  }
  return std::nullopt;
}

std::optional<FailedRound> concentrated(Trials& trials, const FailedRound& failure) {
  constexpr std::uint32_t runs_max = 30;
  const History& history = failure.history();
  if (!failure.explanation || !failure.races() || !can_serialize(history) || history.clients.size() < 3)
    return std::nullopt;
  const Program race = dense_race(history, failure.explanation->operations);
  if (!has_concurrent_clients(race)) return std::nullopt;
  return trials.first_failure(race, failure, runs_max, std::bind_front(is_same_fault, std::cref(failure)));
}

std::optional<FailedRound> shrunk(Trials& trials, FailedRound& failure, std::chrono::nanoseconds budget) {
  std::optional<FailedRound> smallest;
  Program previous;
  std::uint32_t attempt = 0;
  const auto reproduces = [&](const Program& candidate) {
    const FailedRound& best = smallest ? *smallest : failure;
    // Each candidate starts with the schedule that last failed.
    attempt = candidate == previous ? attempt + 1 : 0;
    if (attempt == 0) previous = candidate;
    auto found =
        trials.first_failure(candidate, best, 1, std::bind_front(is_same_fault, std::cref(best)), attempt);
    // A round may hold an allowed fault of the same kind too, which must not take the new one's place.
    if (!found || (found->allowed && !best.allowed && found->kind == best.kind &&
                   !std::ranges::includes(best.commands, found->commands)))
      return false;
    smallest = std::move(found);
    attempt = 0;
    return true;
  };
  const Shrunk result =
      shrink(*failure.history().program, reproduces,
             {std::chrono::ceil<std::chrono::milliseconds>(budget), [&] { return trials.is_over(); }});
  if (!result.reproduced && !trials.is_over()) failure.failed_reproductions = result.runs;
  if (smallest) smallest->runs_per_failure = result.runs_per_failure;
  return smallest;
}

std::optional<FailedRound> cause_of_server_failure(Trials& trials, std::span<const FailedRound> suspects) {
  const auto breaks_server = [&](const FailedRound& suspect, const Program& program, std::uint32_t run) {
    return trials.first_failure(program, suspect, 1, std::bind_front(is_same_fault, std::cref(suspect)), run);
  };
  // In the order of the replies, so that what was never answered comes last.
  const auto breaks_it_in_turn = [&](const FailedRound& suspect) -> std::optional<FailedRound> {
    const History& history = suspect.history();
    if (!can_serialize(history)) return std::nullopt;
    const auto order = in_order_of(history, &Operation::return_ns);
    auto found = breaks_server(suspect, serial_program(history, order, Pipelining::none), 0);
    if (!found) return std::nullopt;
    // What it never got to send is not needed.
    History& sent = found->result.recording.history;
    sent.program = serial_program(sent, first_operations(sent.operations.size()), Pipelining::none);
    return found;
  };
  for (const FailedRound& suspect : suspects) {
    if (auto found = breaks_it_in_turn(suspect)) return found;
  }
  constexpr std::uint32_t race_runs_max = 40;
  for (std::uint32_t run = 0; run < race_runs_max; ++run) {
    for (const FailedRound& suspect : suspects) {
      const History& history = suspect.history();
      if (!history.program || history.operations.empty() || (run > 0 && !suspect.races())) continue;
      if (auto found = breaks_server(suspect, *history.program, run))
        return breaks_it_in_turn(*found).value_or(*found);
    }
  }
  // Some code runs only under load, as when a server starts its I/O threads on demand.
  const Capabilities& capabilities = trials.server().target.info().capabilities;
  if (capabilities.lacks.contains("EVAL") || capabilities.lacks.contains(features::slow_scripts))
    return std::nullopt;
  for (const FailedRound& suspect : suspects) {
    if (suspect.kind != kinds::server_crash || !suspect.history().program) continue;
    const Program unanswered = unanswered_part(suspect.history());
    if (unanswered.clients.empty()) continue;
    if (auto found = breaks_server(suspect, after_load(unanswered), 0)) return found;
  }
  return std::nullopt;
}

bool needs_load(const FailedRound& failure) {
  const Program& program = *failure.history().program;
  return failure.kind == kinds::server_crash &&
         shrinking::replace_command(program, load_step(), {}) != program;
}

std::optional<FailedRound> with_whole_load(Trials& trials, FailedRound failure) {
  const Program rest = shrinking::replace_command(*failure.history().program, load_step(), {});
  std::optional<FailedRound> found =
      trials.first_failure(after_load(rest), failure, 2, std::bind_front(is_same_fault, std::cref(failure)));
  if (!found) return std::nullopt;
  failure.result = std::move(found->result);
  failure.remark = "It needs a busy server, which the first scripts see to.";
  return failure;
}

std::optional<FailedRound> failure_behind(Trials& trials, const FailedRound& allowed) {
  const History& history = allowed.history();
  if (!allowed.explanation || !history.program) return std::nullopt;
  const Command& wrong = history.operations[allowed.explanation->wrong_command].command;
  return trials.play(shrinking::replace_command(*history.program, wrong, {}), allowed.seed()).failure;
}

}  // namespace redlin
