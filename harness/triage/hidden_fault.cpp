#include "harness/triage/hidden_fault.h"

#include <algorithm>
#include <set>

#include "checker/explain/parsed_history.h"
#include "harness/triage/serialize.h"
#include "harness/triage/stand_ins.h"

namespace redlin {
namespace {

// A failure on other keys hides what follows, so its command is left out, this many times at most.
constexpr int other_failures_max = 8;

using KeyNames = std::set<std::string, std::less<>>;

// Without the prefix, which each run has its own of.
KeyNames keys_of_wrong_reply(const FailedRound& failure) {
  const explaining::ParsedHistory parsed(failure.history());
  const explaining::AtomicRequest request = parsed.request(failure.explanation->culprit);
  KeyNames names;
  for (const auto& keys : {request.keys(), parsed.watched_keys(request)}) {
    for (const explaining::QualifiedKey& key : keys)
      names.insert(key.name.substr(std::min(failure.history().header.key_prefix.size(), key.name.size())));
  }
  return names;
}

Program with_reads_after_writes(const Program& program, const KeyNames& keys, const Dialect& dialect) {
  std::vector<shrinking::Replacement> replacements;
  for (CommandEffect& effect : effects_of(program, dialect)) {
    std::erase_if(effect.keys, [&](const KeyOutcome& key) {
      return !key.name.starts_with(program.key_prefix) ||
             !keys.contains(key.name.substr(program.key_prefix.size()));
    });
    StandIn commands = observing_reads(effect, 0);
    if (commands.empty() || !effect.reply) continue;
    commands.insert(commands.begin(), shrinking::command_at(program, effect.place));
    replacements.push_back({effect.place, std::move(commands)});
  }
  return shrinking::with_replacements(program, std::move(replacements));
}

}  // namespace

std::optional<FailedRound> hidden_fault_behind(Trials& trials, const FailedRound& failure) {
  const History& history = failure.history();
  if (!failure.explanation || !history.program->faults.empty()) return std::nullopt;
  const KeyNames keys = keys_of_wrong_reply(failure);
  const Program in_turn =
      can_serialize(history)
          ? serial_program(history,
                           in_order_of(history, &Operation::return_ns,
                                       history.operations[failure.explanation->culprit].return_ns),
                           Pipelining::none)
          : shrinking::in_fixed_order(*history.program, 0);
  Program program = with_reads_after_writes(in_turn, keys, trials.server().dialect());
  for (int others = 0; others <= other_failures_max; ++others) {
    std::optional<FailedRound> found = trials.play(program, failure.seed()).failure;
    if (!found || !found->explanation) break;
    // A reply that is wrong only in its form leaves nothing behind.
    const bool is_of_form = severity_rank(found->kind) > severity_rank("missing-error");
    const auto is_shared = [&](const std::string& key) { return keys.contains(key); };
    if (!is_of_form && std::ranges::any_of(keys_of_wrong_reply(*found), is_shared)) return found;
    program = shrinking::replace_command(
        *found->history().program, found->history().operations[found->explanation->wrong_command].command,
        {});
  }
  return std::nullopt;
}

}  // namespace redlin
