#include "harness/triage/experiments.h"

#include <algorithm>

#include "checker/explain/formatter.h"
#include "harness/client/scheduler.h"
#include "harness/triage/reproducer.h"

namespace redlin {
namespace {

// A variant gets this many times the runs in which the case fails once. It then misses under 1% of the time.
constexpr std::uint32_t failures_awaited = 5;
constexpr std::uint32_t race_runs_min = 30;

// The plain stand-ins for a script's first and last key, in one script or in none.
std::optional<StandIn> plain_script(const CommandEffect& effect, const PlainStyle& style, std::size_t number,
                                    bool keeps_script) {
  using workload::PassThroughScript;
  if (effect.keys.empty()) return std::nullopt;
  const bool writes = std::ranges::any_of(effect.keys, &KeyOutcome::touched);
  StandIn calls;
  for (const KeyOutcome* key : {&effect.keys.front(), &effect.keys.back()}) {
    const CommandEffect call{.reply = Integer{0}, .keys = {{.name = key->name, .touched = writes}}};
    calls.push_back(plain_stand_in(call, style, number).value().front());
  }
  if (!keeps_script) return calls;
  const std::string_view name = effect.spec->name.ends_with("_RO") ? "EVAL_RO" : "EVAL";
  return StandIn{PassThroughScript{PassThroughScript::Kind::pair, calls, true, name}.command()};
}

// These say of two aborts or commits no more than which writes came before, which a stand-in changes.
bool is_sharper_name(std::string_view kind, std::string_view found) {
  return (kind == "watch-misses-write" && found == "watch-compares-values") ||
         (kind == "watch-aborts-on-noop" && found == "watch-aborts-on-read");
}

}  // namespace

shrinking::Replacement in_place_of(const CommandEffect& effect, StandIn stand_in) {
  if (!effect.script) return {effect.place, std::move(stand_in)};
  for (Command& command : stand_in) {
    workload::PassThroughScript script = *effect.script;
    script.commands = {command};
    command = script.command();
  }
  return {effect.place, std::move(stand_in)};
}

Experiments::Experiments(Trials& trials, FailedRound failure, std::chrono::nanoseconds budget)
    : suspected(failure.commands.begin(), failure.commands.end()), trials_(trials), budget_(budget) {
  adopt(std::move(failure));
}

void Experiments::adopt(FailedRound found) {
  found.runs_per_failure = std::max(found.runs_per_failure, current.runs_per_failure);
  current = std::move(found);
  effects = effects_of(program(), trials_.server().dialect());
}

void Experiments::adopt_and_shrink(FailedRound found) {
  std::optional<FailedRound> smaller = shrunk(trials_, found, budget_);
  found.failed_reproductions = 0;
  adopt(smaller ? *std::move(smaller) : std::move(found));
}

std::optional<FailedRound> Experiments::fails(const Program& variant, const Trials::Accepts& accepts) {
  if (!trials_.server().can_run(variant)) return std::nullopt;
  const std::uint32_t runs =
      std::max(current.runs_per_failure > 1 ? failures_awaited * current.runs_per_failure : 1,
               current.races() ? race_runs_min : 1);
  const std::int64_t until_ns = monotonic_ns() + budget_.count();
  for (std::uint32_t run = 0; run < runs && (run == 0 || monotonic_ns() < until_ns); ++run) {
    if (auto found = trials_.first_failure(variant, current, 1, accepts, run)) return found;
  }
  return std::nullopt;
}

std::optional<FailedRound> Experiments::fails_alike(const std::vector<shrinking::Replacement>& replacements) {
  const Symptom symptom = symptom_of(current);
  const bool swaps_wrong_command = std::ranges::any_of(replacements, [&](const auto& each) {
    return explaining::identity_name(shrinking::command_at(program(), each.place)) == symptom.what;
  });
  return fails(shrinking::with_replacements(program(), replacements), [&](const FailedRound& found) {
    const bool is_same_kind = found.kind == current.kind;
    if ((is_same_kind && family_of(found) != AnomalyFamily::symptom) ||
        is_sharper_name(current.kind, found.kind))
      return true;
    if (current.kind == "unexpected-error" && symptom_of(found).error != symptom.error) return false;
    if (!is_same_kind && !(is_about_values(found.kind) && is_about_values(current.kind))) return false;
    return (swaps_wrong_command && is_same_kind) || symptom_of(found).what == symptom.what;
  });
}

bool Experiments::surely_passes(const Program& variant, const Trials::Accepts& accepts) {
  // Each crash costs a restart.
  if (current.broke_server()) return !fails(variant, accepts);
  const std::int64_t until_ns = monotonic_ns() + 2 * budget_.count();
  const std::uint32_t runs_max = runs_to_reproduce(program());
  std::uint32_t failures = 0;
  for (std::uint32_t run = 0; failures < failures_awaited; ++run) {
    if (run == runs_max || monotonic_ns() >= until_ns || trials_.is_over()) return false;
    if (trials_.first_failure(variant, current, 1, accepts, run)) return false;
    if (trials_.first_failure(program(), current, 1, accepts, run)) ++failures;
  }
  return true;
}

std::vector<shrinking::Replacement> Experiments::rewritten(const PlainStyle& style, Rewrite rewrite) const {
  std::vector<shrinking::Replacement> replacements;
  const bool races = current.races();
  for (const CommandEffect& effect : effects) {
    const std::size_t number = replacements.size() + 1;
    auto stand_in = races && effect.has(CommandSpec::runs_script)
                        ? plain_script(effect, style, number, rewrite.keeps_scripts)
                        : plain_stand_in(effect, style, number);
    if (!stand_in) continue;
    if (rewrite.writes == Rewrite::Writes::restoring)
      stand_in = restoring_writes(effect, effects, style).value_or(*stand_in);
    if (rewrite.writes == Rewrite::Writes::emptying)
      stand_in = emptying_write(effect, style).value_or(*stand_in);
    if (rewrite.joins_keys) join_string_commands(*stand_in);
    replacements.push_back(rewrite.keeps_scripts ? in_place_of(effect, *stand_in)
                                                 : shrinking::Replacement{effect.place, *stand_in});
  }
  return replacements;
}

bool Experiments::fails_in_plain_styles(Rewrite rewrite) {
  const bool races = current.races();
  const std::size_t types_needed = races ? 1 : 2;
  std::optional<FailedRound> plainest;
  std::set<std::string_view> types;
  for (const PlainStyle& style : plain_styles()) {
    const bool is_hopeless = types.empty() && !races && &style == &plain_styles().back();
    const bool is_unfit = style.type == "string" ? rewrite.writes == Rewrite::Writes::emptying : races;
    if (types.contains(style.type) || is_hopeless || is_unfit) continue;
    const auto replacements = rewritten(style, rewrite);
    std::optional<FailedRound> found = replacements.empty() ? std::nullopt : fails_alike(replacements);
    if (!found) continue;
    types.insert(style.type);
    if (!plainest) plainest = std::move(found);
    if (types.size() < types_needed) continue;
    if (plainest->kind == current.kind || rewrite.writes != Rewrite::Writes::fresh)
      adopt_and_shrink(*std::move(plainest));
    return true;
  }
  return false;
}

}  // namespace redlin
