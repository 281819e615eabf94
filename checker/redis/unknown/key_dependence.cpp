#include "checker/redis/unknown/key_dependence.h"

#include <algorithm>

#include "checker/redis/footprint.h"

namespace redlin {
namespace {

void add_named_keys(const KeyFootprint& footprint, bool succeeded, KeyDependence& dependence) {
  for (const KeyAccess& key : footprint.keys) {
    if (key.access != KeyAccessKind::overwrite) dependence.seen.push_back(key.key);
    if (key.access >= KeyAccessKind::write) dependence.written.push_back(key.key);
    if (key.access == KeyAccessKind::overwrite && succeeded) dependence.overwritten.push_back(key.key);
  }
  // A command that changes the functions names no key, so they are always known.
  for (const CodeAccess& code : footprint.code) {
    if (code.kind == CodeAccess::Kind::look_up) dependence.seen.push_back(code.key);
    if (code.kind == CodeAccess::Kind::load)
      (succeeded ? dependence.overwritten : dependence.written).push_back(code.key);
  }
}

void add_surveys(const KeyFootprint& footprint, bool succeeded, KeyDependence& dependence) {
  for (const Survey& survey : footprint.surveys) {
    if (survey.kind != Survey::Kind::flush) {
      dependence.ranges_seen.push_back({survey.database, std::string(literal_prefix(survey.pattern))});
    } else if (succeeded) {
      dependence.flushed = survey.database;
    }
  }
  // That leaves out SCRIPT FLUSH, which depends on no key.
  if (footprint.swaps_databases || (footprint.beyond_surveys && footprint.every_key == KeyAccessKind::read))
    dependence.ranges_seen.emplace_back();
  if (footprint.swaps_databases) dependence.prefixes_written.emplace_back();
}

void add_unproven_script(const model::Action& action, const Reply* reply, ScriptIndex& scripts,
                         KeyDependence& dependence) {
  const Args args = action.command.args();
  const CommandSpec& spec = *find_command(args);
  const KnownScript* script = scripts.script_run_by(spec, args);
  const bool may_write =
      spec.has(CommandSpec::writes) && (script == nullptr || !script->proved.writes_nothing);
  const auto add = [&](KeyBound bound, bool writes) {
    if (bound.is_prefix) {
      dependence.ranges_seen.push_back({.prefix = bound.name});
      if (writes) dependence.prefixes_written.push_back(bound.name);
      return;
    }
    dependence.seen.push_back({action.database, scripts.keep(std::move(bound.name))});
    if (writes) dependence.written.push_back(dependence.seen.back());
  };
  dependence.is_unproven = true;
  dependence.calls_unmodelled = script != nullptr && script->reach.keys_with_unmodelled;
  if (script == nullptr || (!script->reach.keys && !dependence.calls_unmodelled))
    return add({.is_prefix = true}, may_write);
  const Args declared = args.subspan(3, key_uses(spec, args).size());
  const auto& uses = script->reach.keys ? script->reach.keys : script->reach.keys_with_unmodelled;
  for (const KeyTemplate& use : uses.value()) {
    for (KeyBound& bound : fill_in(use.name, declared, args.subspan(3 + declared.size()), reply))
      add(std::move(bound), may_write && use.may_write);
  }
}

}  // namespace

std::optional<model::Key> KeyDependence::first_unknown(const UnknownKeys& keys,
                                                       const EffectPeriod& period) const {
  const auto found = std::ranges::find_if(seen, [&](model::Key key) { return keys.is_unknown(key, period); });
  return found != seen.end() ? std::optional(*found) : std::nullopt;
}

bool KeyDependence::sees_unknown(const UnknownKeys& keys, const EffectPeriod& period) const {
  return first_unknown(keys, period) || std::ranges::any_of(ranges_seen, [&](const KeyRange& range) {
           return keys.has_unknown(range, period);
         });
}

KeyDependence dependence_of(const Command& command, int database, const Reply* reply, ScriptIndex& scripts) {
  const model::Action action{.database = database, .command = command};
  const KeyFootprint footprint = key_footprint(action, reply, scripts);
  const bool succeeded = reply != nullptr && !reply->is<Error>();
  KeyDependence dependence;
  add_named_keys(footprint, succeeded, dependence);
  add_surveys(footprint, succeeded, dependence);
  if (footprint.unproven_script) add_unproven_script(action, reply, scripts, dependence);
  return dependence;
}

}  // namespace redlin
