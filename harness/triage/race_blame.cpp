#include "harness/triage/race_blame.h"

#include "checker/explain/formatter.h"

namespace redlin {
namespace {

// In a transaction a command is atomic, whatever it is by itself. So it is to blame only if putting it in one
// ends the race. If that holds of a read and a write, the read is named: where a transaction locks out all
// else, it hides the race from either side.
CommandNames not_atomic_among(Experiments& experiments, const CommandNames& names) {
  const Program& program = experiments.program();
  const Symptom symptom = symptom_of(experiments.current);
  const auto shows = [&](const FailedRound& found) { return symptom_of(found).what == symptom.what; };
  for (const bool wants_reads : {true, false}) {
    CommandNames blamed;
    for (const std::string& name : names) {
      std::vector<shrinking::Replacement> replacements;
      for (const CommandEffect& effect : experiments.effects) {
        const Command& command = shrinking::command_at(program, effect.place);
        const bool is_read = name == "EVAL" ? name == symptom.what : !effect.has(CommandSpec::writes);
        if (explaining::identity_name(command) == name && !effect.queued && is_read == wants_reads)
          replacements.push_back({effect.place, {{"MULTI"}, command, {"EXEC"}}});
      }
      if (!replacements.empty() &&
          experiments.surely_passes(shrinking::with_replacements(program, replacements), shows))
        blamed.insert(name);
    }
    if (!blamed.empty()) return blamed;
  }
  return {};
}

std::string plainest_kin_in_race(Experiments& experiments, const std::string& name) {
  std::vector<shrinking::Replacement> replacements;
  std::string kin;
  for (const CommandEffect& effect : experiments.effects) {
    if (explaining::identity_name(effect.command) != name) continue;
    const std::vector<Command> plainer = plainer_kin(effect.command);
    if (plainer.size() != 1) continue;
    kin = explaining::identity_name(plainer[0]);
    replacements.push_back(in_place_of(effect, plainer));
  }
  if (replacements.empty()) return name;
  // A fixed order would not do: the kin must be wrong in the race.
  const auto is_wrong_value = [&](const FailedRound& found) {
    if (!found.explanation) return found.kind == experiments.current.kind;
    const Symptom symptom = symptom_of(found);
    return symptom.what == kin && symptom.error.empty() && !symptom.should_be_error;
  };
  auto found =
      experiments.fails(shrinking::with_replacements(experiments.program(), replacements), is_wrong_value);
  if (!found) return name;
  experiments.adopt(*std::move(found));
  return kin;
}

}  // namespace

CommandNames blame_in_race(Experiments& experiments) {
  FailedRound& current = experiments.current;
  CommandNames names(current.commands.begin(), current.commands.end());
  if (current.explanation) {
    names.insert(symptom_of(current).what);
  } else {
    for (const CommandEffect& effect : experiments.effects)
      names.insert(explaining::identity_name(shrinking::command_at(experiments.program(), effect.place)));
  }
  const CommandNames not_atomic = not_atomic_among(experiments, names);
  const bool is_vague = family_of(current) == AnomalyFamily::symptom;
  if (current.kind != "torn-command" && !is_vague) {
    // MSET and MGET stand in only where no command is suspected of being torn.
    if (experiments.fails_in_plain_styles({.keeps_scripts = false, .joins_keys = not_atomic.empty()}))
      return {};
    const bool is_script_alone = not_atomic.empty() || not_atomic.contains("EVAL");
    if (names.contains("EVAL") && experiments.fails_in_plain_styles({.joins_keys = is_script_alone}))
      return {"EVAL"};
  }
  if (not_atomic.empty() && current.explanation) return {current.commands.begin(), current.commands.end()};
  if (not_atomic.empty()) {
    // Later rounds avoid what is blamed for a breakdown, and they cannot do without the plain commands.
    std::erase_if(names, is_plainest);
    return names;
  }
  CommandNames blamed;
  for (const std::string& name : not_atomic) blamed.insert(plainest_kin_in_race(experiments, name));
  // The experiments say more than the reply does.
  if (is_vague || current.kind.starts_with("torn-"))
    current.kind = blamed.contains("EVAL") ? "torn-script" : "torn-command";
  return blamed;
}

}  // namespace redlin
