#include "histories/workload/failure_avoidance.h"

#include <algorithm>

#include "histories/workload/requirements.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/command_table.h"

namespace redlin::workload {
namespace {

using CommandSet = FailureAvoidance::CommandSet;

// A failure rate starts from this many imagined passes, so that one failure does not rule a command out.
constexpr double uses_assumed = 2;
constexpr double failure_rate_max = 0.9;

std::size_t index_of_command(std::string_view name) { return command_index(*find_command({&name, 1})); }

CommandSet set_of(std::span<const std::string> names) {
  CommandSet commands;
  for (const CommandSpec& spec : command_table())
    commands.set(command_index(spec), std::ranges::count(names, spec.name) > 0);
  return commands;
}

bool has_all(const CommandSet& commands, const CommandSet& wanted) { return (commands & wanted) == wanted; }

void add_command(FailureAvoidance::Profile& profile, const Command& command) {
  static const std::size_t eval = index_of_command("EVAL");
  const CommandSpec* spec = find_command(command.args());
  if (spec == nullptr) return;
  profile.named.set(spec->has(CommandSpec::runs_script) ? eval : command_index(*spec));
  const auto pass_through =
      spec->has(CommandSpec::runs_script) ? PassThroughScript::from(command) : std::nullopt;
  if (!pass_through) return;
  for (const Command& inner : pass_through->commands) {
    if (const CommandSpec* inner_spec = find_command(inner.args()))
      profile.passed_through.set(command_index(*inner_spec));
  }
}

}  // namespace

FailureAvoidance::Profile::Profile(const Program& program) : races(has_concurrent_clients(program)) {
  static const std::size_t watch = index_of_command("WATCH");
  for (const auto& pipelines : program.clients) {
    for (const Pipeline& pipeline : pipelines) {
      for (const Command& command : pipeline.commands) add_command(*this, command);
    }
  }
  watches = named[watch];
}

std::size_t FailureAvoidance::setting_of(const Profile& profile) {
  return (profile.watches ? 1 : 0) + (profile.races ? 2 : 0);
}

void FailureAvoidance::note_failure(const Profile& profile, std::span<const std::string> commands) {
  const CommandSet involved = set_of(commands);
  const std::scoped_lock lock(mutex_);
  if (involved.none()) return;
  active_ = true;
  auto& known = known_.at(setting_of(profile));
  auto entry = std::ranges::find(known, involved, &KnownFailure::commands);
  if (entry == known.end()) entry = known.insert(entry, {.commands = involved, .uses = 1});
  ++entry->failures;
}

void FailureAvoidance::note_use(const Profile& profile) {
  const std::scoped_lock lock(mutex_);
  for (KnownFailure& entry : known_.at(setting_of(profile)))
    entry.uses += has_all(profile.named, entry.commands) ? 1 : 0;
}

void FailureAvoidance::forbid(std::span<const std::string> commands) {
  const std::scoped_lock lock(mutex_);
  active_ = true;
  // To give up EVAL for one script's fault would lose all the others.
  forbidden_ |= set_of(commands).reset(index_of_command("EVAL"));
}

double FailureAvoidance::chance_of_clean_run(const Profile& profile) const {
  const std::scoped_lock lock(mutex_);
  if (((profile.named | profile.passed_through) & forbidden_).any()) return 0;
  double chance = 1;
  for (const KnownFailure& entry : known_.at(setting_of(profile))) {
    if (!has_all(profile.named, entry.commands)) continue;
    const double rate =
        static_cast<double>(entry.failures) / (static_cast<double>(entry.uses) + uses_assumed);
    chance *= 1 - std::min(rate, failure_rate_max);
  }
  return chance;
}

}  // namespace redlin::workload
