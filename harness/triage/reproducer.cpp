#include "harness/triage/reproducer.h"

#include <algorithm>
#include <numeric>
#include <set>

#include <fmt/core.h>

#include "checker/explain/formatter.h"
#include "harness/client/interrupt.h"
#include "harness/triage/serialize.h"
#include "harness/triage/shrink.h"
#include "histories/workload/key_prefix.h"
#include "histories/workload/program_edits.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// How long to wait for a reply when reproducing a hang. The hang itself was found with the full timeout.
constexpr std::uint32_t brief_patience_ms = 1000;

std::uint64_t seed_of(const FailedRound& failure) { return failure.history().header.seed.value_or(0); }

// Positive if the wrong reply is an EXEC that ran but had to abort, and negative for the reverse.
int wrong_commit_sign(const FailedRound& failure) {
  const Operation& culprit = failure.history().operations[failure.explanation->culprit];
  if (!is_word(culprit.command[0], "EXEC") || !culprit.reply) return 0;
  return (culprit.reply->is<Array>() ? 1 : 0) -
         (std::ranges::any_of(failure.explanation->allowed, &Reply::is<Array>) ? 1 : 0);
}

// The history fits `kind` too, but does not show it.
bool leaves_open(const FailedRound& failure, std::string_view kind) {
  return failure.explanation && std::ranges::count(failure.explanation->not_ruled_out, kind) > 0;
}

// Whether a simpler program's failure may stand for the original's. The kind of a wrong reply is only a
// guess, which gets better as the program shrinks, so it may change.
bool is_same_fault(const FailedRound& original, const FailedRound& found) {
  if (found.kind == original.kind) return true;
  if (!original.explanation || !found.explanation) return false;
  // Of two histories that fit a specific kind, the one that shows it is the better example.
  if (leaves_open(found, original.kind)) return false;
  if (leaves_open(original, found.kind)) return true;
  // A server that gives all commands a wrong null or error code shows that in most rounds.
  if (found.commands.empty() && severity_rank(found.kind) > severity_rank("missing-error")) return false;
  // One race shows as many different wrong replies.
  if (original.races()) return true;
  // Removing a command may uncover the cause, but changing one just makes a different anomaly.
  return command_count(*found.history().program) < command_count(*original.history().program) &&
         wrong_commit_sign(found) == wrong_commit_sign(original);
}

// A command's names as an anomaly's identity has them: sorted, with EVAL for any script. A script that only
// passes a command on is named together with that command.
std::vector<std::string> names_of(const Command& command) {
  const CommandSpec* spec = find_command(command.args());
  if (spec == nullptr || spec->family == Family::transaction) return {};
  if (!spec->has(CommandSpec::runs_script)) return {std::string(spec->name)};
  const auto script = workload::PassThroughScript::from(command);
  std::vector<std::string> names = script ? names_of(script->commands.back()) : std::vector<std::string>();
  names.emplace(std::ranges::lower_bound(names, "EVAL"), "EVAL");
  return names;
}

// Such a program fails only on a server whose script cache an earlier round has filled, so it would not
// replay.
bool names_script_without_sending_it(const Program& program) {
  std::set<std::string> named;
  std::set<std::string> sent = {std::string(workload::scripts::unknown_sha1)};
  for (const auto place : shrinking::joined(shrinking::units_of(program))) {
    const Command& command = shrinking::command_at(program, place);
    const CommandSpec* spec = find_command(command.args());
    if (spec == nullptr || command.size() < 3) continue;
    if (spec->name.starts_with("EVALSHA")) named.emplace(command[1]);
    if (spec->name == "EVAL" || spec->name == "EVAL_RO") sent.insert(sha1_hex(command[1]));
    if (spec->name == "SCRIPT LOAD") sent.insert(sha1_hex(command[2]));
  }
  return !std::ranges::includes(sent, named);
}

std::vector<OperationIndex> first_operations(std::size_t count) {
  std::vector<OperationIndex> operations(count);
  std::iota(operations.begin(), operations.end(), 0);
  return operations;
}

}  // namespace

void Reproducer::recover() {
  target_gone_ = target_gone_ || interrupted() || !target_.recover();
  runs_on_connections_ = 0;
}

std::optional<FailedRound> Reproducer::play(const Program& program, std::uint64_t seed, bool may_hang) {
  Program fresh = with_key_prefix(program, target_.fresh_prefix());
  Requirements requirements = requirements_of(fresh);
  if (target_gone_ || fresh.clients.empty() ||
      (requirements.exclusive() && !target_.info().capabilities.exclusive))
    return std::nullopt;
  if (!requirements.exclusive() && names_script_without_sending_it(fresh)) return std::nullopt;
  if (may_hang) requirements.patience_ms = brief_patience_ms;
  const bool needs_new_connections = requirements.races && ++runs_on_connections_ >= runs_per_connection;
  RoundResult result{play_program(target_, std::move(fresh), std::move(requirements), seed)};
  std::optional<FailedRound> failure = judge(result, options_, allow_).failure;
  if (failure || needs_new_connections) recover();
  if (failure && failure->allowed && !failure->broke_server()) return std::nullopt;
  return failure;
}

std::optional<FailedRound> Reproducer::serialized(const FailedRound& failure) {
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
  auto found = play(serial_program(history, evidence, Pipelining::none), seed_of(failure));
  if (found && found->identity() == failure.identity()) return found;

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
  for (std::uint32_t order = 0; raced && order < 4; ++order)
    orders.push_back(shrinking::in_fixed_order(*history.program, order));
  for (const Program& program : orders) {
    found = play(program, seed_of(failure));
    if (found && is_same_fault(failure, *found)) return found;
  }
  return std::nullopt;
}

std::optional<FailedRound> Reproducer::shrunk(FailedRound& failure, std::chrono::nanoseconds budget) {
  const History& history = failure.history();
  // A server that is not ours is not crashed on purpose, and each hang would take seconds.
  const bool repeatable = !failure.broke_server() || failure.kind == kinds::connection_closed ||
                          (target_.info().has_process && failure.kind != kinds::server_hang);
  if (!history.program || !repeatable || budget.count() <= 0) return std::nullopt;
  std::optional<FailedRound> smallest;
  Program previous;
  std::uint64_t failing_seed = seed_of(failure);
  std::uint64_t attempt = 0;
  const auto reproduces = [&](const Program& candidate) {
    // Each candidate starts with the schedule that last failed.
    attempt = candidate == previous ? attempt + 1 : 0;
    if (attempt == 0) previous = candidate;
    std::optional<FailedRound> found = play(candidate, failing_seed + attempt);
    const FailedRound& best = smallest ? *smallest : failure;
    if (!found || !is_same_fault(best, *found)) return false;
    // On a server with several faults, it must not move from a new one to one that is already listed.
    if (is_listed_(*found) && !best.commands.empty() &&
        !std::ranges::includes(best.commands, found->commands))
      return false;
    failing_seed += attempt;
    smallest = std::move(found);
    return true;
  };
  const auto is_cancelled = [&] { return interrupted() || target_gone_; };
  const Shrunk result = shrink(*history.program, reproduces,
                               {std::chrono::ceil<std::chrono::milliseconds>(budget), is_cancelled});
  if (!result.reproduced && !is_cancelled()) failure.failed_reproductions = result.runs;
  if (smallest && failure.broke_server()) smallest->commands = failure.commands;
  return smallest;
}

std::optional<FailedRound> Reproducer::breaks_server(const FailedRound& suspect, const Program& program) {
  std::optional<FailedRound> found = play(program, seed_of(suspect), suspect.kind == kinds::server_hang);
  return found && found->kind == suspect.kind ? std::move(found) : std::nullopt;
}

std::optional<FailedRound> Reproducer::cause_of_server_failure(std::span<const FailedRound> suspects) {
  for (const FailedRound& suspect : suspects) {
    const History& history = suspect.history();
    if (!can_serialize(history)) continue;
    const Program one_by_one =
        serial_program(history, first_operations(history.operations.size()), Pipelining::none);
    if (auto found = breaks_server(suspect, one_by_one)) return narrowed_to_one_command(std::move(*found));
  }
  constexpr int race_runs_max = 40;
  for (int run = 0; run < race_runs_max; ++run) {
    for (const FailedRound& suspect : suspects) {
      const History& history = suspect.history();
      if (!history.program || history.operations.empty() || (run > 0 && !suspect.races())) continue;
      if (auto found = breaks_server(suspect, *history.program)) return found;
    }
  }
  return std::nullopt;
}

// A run that crashes the server costs a restart, so the next two functions try the smallest program first and
// stop at the first crash.

// The history ends with the request that broke the server. If that is an EXEC, this finds the shortest start
// of its queue that does so too, and blames the last command of that.
FailedRound Reproducer::narrowed_to_one_command(FailedRound server_failure) {
  const History& history = server_failure.history();
  if (history.operations.empty()) return server_failure;
  const auto last = static_cast<OperationIndex>(history.operations.size() - 1);
  std::vector<OperationIndex> queue;  // The latest first.
  for (OperationIndex index = last; index-- > 0;) {
    if (history.operations[index].client != history.operations[last].client) continue;
    if (history.operations[index].reply != Reply(Status{"QUEUED"})) break;
    queue.push_back(index);
  }
  OperationIndex culprit = last;
  std::optional<FailedRound> narrowed;
  while (!queue.empty() && !narrowed) {
    culprit = queue.back();
    queue.pop_back();
    auto kept = first_operations(last + 1);
    std::erase_if(kept, [&](OperationIndex index) { return std::ranges::count(queue, index) > 0; });
    if (!queue.empty())
      narrowed = breaks_server(server_failure, serial_program(history, kept, Pipelining::none));
  }
  std::vector<std::string> commands = names_of(history.operations[culprit].command);
  const std::string blame =
      culprit == last
          ? ""
          : fmt::format(" That takes the queued {}.",
                        explaining::Formatter(history).command(history.operations[culprit].command, 80));
  FailedRound cause = with_shortest_setup(std::move(narrowed).value_or(std::move(server_failure)));
  cause.result.recording.server_failure->sentence += blame;
  cause.commands = std::move(commands);
  return cause;
}

// Keeps the last request, and the fewest of the first ones with which it still breaks the server.
FailedRound Reproducer::with_shortest_setup(FailedRound server_failure) {
  const History& history = server_failure.history();
  const Program sent = serial_program(history, first_operations(history.operations.size()), Pipelining::none);
  const auto units = shrinking::units_of(sent);
  for (std::size_t kept = 0; kept + 1 < units.size(); ++kept) {
    const auto dropped = shrinking::joined(std::span(units).first(units.size() - 1).subspan(kept));
    if (auto found = breaks_server(server_failure, shrinking::without(sent, dropped)))
      return std::move(*found);
  }
  return server_failure;
}

}  // namespace redlin
