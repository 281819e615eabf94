#include "checker/redis/timeouts.h"

#include "histories/workload/scripts.h"
#include "model/step.h"
#include "protocol/text.h"

namespace redlin {

bool Timeouts::may_store(const CommandSpec& spec, Args run) {
  if (!spec.has(CommandSpec::writes)) return false;
  const model::KnownScript* script = spec.name == "EVAL"      ? &scripts_.by_source(run[1])
                                     : spec.name == "EVALSHA" ? scripts_.by_sha1(scripts_.key_name(run[1]))
                                                              : nullptr;
  if (script != nullptr && script->proved.writes_nothing) return false;
  // One that keeps to its keys spells out each command that it runs.
  return script == nullptr || !script->proved.only_declared_keys ||
         to_upper(script->source).find("STORE") != std::string::npos;
}

void Timeouts::note(const Command& command) {
  const CommandSpec* spec = find_command(command.args());
  if (spec == nullptr || !spec->accepts_count(command.size())) return;
  if (spec->has(CommandSpec::runs_script)) {
    if (const auto relay = workload::Relay::from(command)) {
      for (const Command& relayed : relay->commands) note(relayed);
      return;
    }
    some_script_may_store_ = some_script_may_store_ || may_store(*spec, command.args());
  }
  for (const KeyUse use : key_uses(*spec, command.args())) {
    const bool only_pops =
        spec->has(CommandSpec::blocking) && (spec->has(CommandSpec::names_source) || use.position == 1);
    if (!use.may_write || only_pops) continue;
    KeyWrites& writes = writes_[std::string(command[use.position])];
    writes.has_store |= spec->name == "SORT" || spec->name.ends_with("STORE");
    ++writes.count;
  }
}

// Every release from 6.2 to 8.8, and Valkey, wakes nobody when a STORE form replaces a value of another type.
// Both writes may be in one transaction, where no state between steps shows it.
bool Timeouts::may_be_overlooked(std::string_view key) const {
  const auto writes = writes_.find(key);
  return some_script_may_store_ ||
         (writes != writes_.end() && writes->second.has_store && writes->second.count > 1);
}

std::int64_t Timeouts::earliest_end_ns(const Operation& pop) {
  if (!surveyed_) {
    for (const Operation& operation : history_.operations) note(operation.command);
    surveyed_ = true;
  }
  const Args args = pop.command.args();
  for (const KeyUse use : key_uses(*find_command(args), args)) {
    if (may_be_overlooked(args[use.position])) return pop.call_ns;
  }
  // A reply that came too soon is refused by the model.
  const auto lasted_ns = static_cast<std::uint64_t>(pop.return_ns) - static_cast<std::uint64_t>(pop.call_ns);
  const std::int64_t wait_ns = model::least_wait_ns(args);
  return lasted_ns > static_cast<std::uint64_t>(wait_ns) ? pop.call_ns + wait_ns : pop.return_ns;
}

}  // namespace redlin
