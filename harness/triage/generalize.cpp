#include "harness/triage/generalize.h"

#include <algorithm>
#include <set>

#include "checker/explain/formatter.h"
#include "harness/client/scheduler.h"
#include "harness/triage/reproducer.h"
#include "harness/triage/stand_ins.h"

namespace redlin {
namespace {

using explaining::identity_name;
using shrinking::Replacement;
using workload::PassThroughScript;
using Names = std::set<std::string>;

// A swap gets this many times the runs in which the case fails once. It then misses under 1% of the time.
constexpr std::uint32_t runs_per_failure_given = 5;
constexpr std::uint32_t race_runs_min = 30;
constexpr int scripts_opened_max = 4;
constexpr std::size_t replacements_max = 6;

// Sends the stand-in as the command was sent: through a script if that was.
Replacement in_place_of(const CommandEffect& effect, StandIn stand_in) {
  for (Command& command : stand_in) {
    if (!effect.script) break;
    PassThroughScript script = *effect.script;
    script.commands = {command};
    command = script.command();
  }
  return {effect.place, std::move(stand_in)};
}

// The plain stand-ins for a script's first and last call, in one script or in none.
std::optional<StandIn> plain_script(const CommandEffect& effect, const PlainStyle& style, std::size_t number,
                                    bool keeps_script) {
  if (effect.keys.empty()) return std::nullopt;
  const bool writes = std::ranges::any_of(effect.keys, &KeyOutcome::touched);
  StandIn calls;
  for (const KeyOutcome* key : {&effect.keys.front(), &effect.keys.back()}) {
    const CommandEffect call{.reply = Integer{0}, .keys = {{.name = key->name, .touched = writes}}};
    calls.push_back(plain_stand_in(call, style, number)->front());
  }
  if (!keeps_script) return calls;
  const bool is_read_only = effect.spec->name.ends_with("_RO");
  return StandIn{
      PassThroughScript{PassThroughScript::Kind::pair, calls, true, is_read_only ? "EVAL_RO" : "EVAL"}
          .command()};
}

class Generalizer {
 public:
  Generalizer(Trials& trials, FailedRound failure, std::chrono::nanoseconds budget)
      : trials_(trials), budget_(budget), case_(std::move(failure)) {
    adopt(std::move(case_));
  }

  FailedRound run() && {
    Names blamed = case_.races() ? blame_in_race() : Names();
    // A plainer race may have shrunk to a fixed order.
    if (!case_.races()) blamed = blame_in_fixed_order();
    if (trials_.is_over()) return std::move(case_);
    case_.commands.assign(blamed.begin(), blamed.end());
    case_.also_through.clear();
    add_also_through(case_.also_through, case_.commands, std::vector(suspected_.begin(), suspected_.end()));
    case_.is_generalized = true;
    return std::move(case_);
  }

 private:
  [[nodiscard]] const Program& program() const { return *case_.history().program; }
  void adopt(FailedRound found);
  void adopt_and_shrink(FailedRound found);
  std::optional<FailedRound> fails(const Program& variant, const Trials::Accepts& accepts);
  std::optional<FailedRound> fails_alike(const std::vector<Replacement>& replacements);

  void open_scripts();
  struct Rewrite {
    bool keeps_scripts = true;
    bool joins_keys = false;
  };
  bool swap_all(Rewrite rewrite);
  enum class SwapResult : std::uint8_t { cleared, replaced, needed };
  SwapResult swap_one(const CommandEffect& effect, bool may_replace);
  std::vector<CommandEffect> needed_commands(bool any_will_do);
  void let_time_pass();
  std::optional<FailedRound> seen_by_reads(const CommandEffect& write);
  std::optional<std::string> find_faulty_write(const std::vector<CommandEffect>& suspects);
  [[nodiscard]] Names control_commands() const;
  Names blame_in_fixed_order();
  Names not_atomic_among(const Names& names);
  Names blame_in_race();
  std::string plainest_kin_in_race(const std::string& name);

  Trials& trials_;
  std::chrono::nanoseconds budget_;
  FailedRound case_;
  std::vector<CommandEffect> effects_;  // Of its program.
  Names suspected_;                     // By the explanation of some version of the case.
};

void Generalizer::adopt(FailedRound found) {
  found.runs_per_failure = std::max(found.runs_per_failure, case_.runs_per_failure);
  if (&found != &case_) case_ = std::move(found);
  const Dialect* chosen = trials_.server().check.dialect;
  effects_ = effects_of(program(), chosen != nullptr ? *chosen : dialect_of(case_.history().header.server));
}

void Generalizer::adopt_and_shrink(FailedRound found) {
  std::optional<FailedRound> smaller = shrunk(trials_, found, budget_);
  found.failed_reproductions = 0;
  adopt(smaller ? *std::move(smaller) : std::move(found));
}

std::optional<FailedRound> Generalizer::fails(const Program& variant, const Trials::Accepts& accepts) {
  const Capabilities& capabilities = trials_.server().target.info().capabilities;
  for (const auto place : shrinking::joined(shrinking::units_of(variant))) {
    if (!capabilities.lacked_by(shrinking::command_at(variant, place)).empty()) return std::nullopt;
  }
  const std::uint32_t runs =
      std::max(case_.runs_per_failure > 1 ? runs_per_failure_given * case_.runs_per_failure : 1,
               case_.races() ? race_runs_min : 1);
  const std::int64_t until_ns = monotonic_ns() + budget_.count();
  for (std::uint32_t run = 0; run < runs && (run == 0 || monotonic_ns() < until_ns); ++run) {
    if (auto found = trials_.first_failure(variant, case_, 1, accepts, run)) return found;
  }
  return std::nullopt;
}

// A stand-in may have a fault of its own, so its failure counts only where the case's was.
std::optional<FailedRound> Generalizer::fails_alike(const std::vector<Replacement>& replacements) {
  const Symptom symptom = symptom_of(case_);
  const bool swaps_wrong_command = std::ranges::any_of(replacements, [&](const Replacement& each) {
    return identity_name(shrinking::command_at(program(), each.place)) == symptom.what;
  });
  return fails(shrinking::with_replacements(program(), replacements), [&](const FailedRound& found) {
    if (found.kind == case_.kind && family_of(found) != AnomalyFamily::symptom) return true;
    if (case_.kind == "unexpected-error" && symptom_of(found).error != symptom.error) return false;
    if (found.kind != case_.kind && !(is_about_values(found.kind) && is_about_values(case_.kind)))
      return false;
    return (swaps_wrong_command && found.kind == case_.kind) || symptom_of(found).what == symptom.what;
  });
}

// Replaces a script by the commands that it calls, or failing that, by one script for each.
void Generalizer::open_scripts() {
  for (int opened = 0; opened < scripts_opened_max; ++opened) {
    std::optional<FailedRound> found;
    for (const CommandEffect& effect : effects_) {
      if (found || effect.calls.empty()) continue;
      StandIn one_each;
      for (const Command& call : effect.calls)
        one_each.push_back(PassThroughScript{.commands = {call}}.command());
      for (const StandIn& calls : {effect.calls, one_each}) {
        if (found) break;
        found = fails(shrinking::with_replacements(program(), {{effect.place, calls}}),
                      std::bind_front(is_same_fault, std::cref(case_)));
      }
    }
    if (!found) return;
    adopt_and_shrink(*std::move(found));
  }
}

// Rewrites the whole case in each plain style, and adopts the first if enough types of value show the fault.
// Each experiment on a race takes many runs, so there one type is enough.
bool Generalizer::swap_all(Rewrite rewrite) {
  const auto [keeps_scripts, joins_keys] = rewrite;
  const std::size_t types_needed = case_.races() ? 1 : 2;
  std::optional<FailedRound> plainest;
  std::set<std::string_view> types;
  for (const PlainStyle& style : plain_styles()) {
    const bool is_hopeless = types.empty() && types_needed > 1 && &style == &plain_styles().back();
    if (types.contains(style.type) || is_hopeless || (case_.races() && style.type != "string")) continue;
    std::vector<Replacement> replacements;
    for (const CommandEffect& effect : effects_) {
      const std::size_t number = replacements.size() + 1;
      auto stand_in = case_.races() && effect.has(CommandSpec::runs_script)
                          ? plain_script(effect, style, number, keeps_scripts)
                          : plain_stand_in(effect, style, number);
      if (!stand_in) continue;
      if (joins_keys) join_string_commands(*stand_in);
      replacements.push_back(keeps_scripts ? in_place_of(effect, *stand_in)
                                           : Replacement{effect.place, *stand_in});
    }
    std::optional<FailedRound> found = replacements.empty() ? std::nullopt : fails_alike(replacements);
    if (!found) continue;
    types.insert(style.type);
    if (!plainest) plainest = std::move(found);
    if (types.size() < types_needed) continue;
    if (plainest->kind == case_.kind) adopt_and_shrink(*std::move(plainest));
    return true;
  }
  return false;
}

Generalizer::SwapResult Generalizer::swap_one(const CommandEffect& effect, bool may_replace) {
  const std::string name = identity_name(effect.command);
  for (const Swap& swap :
       swaps_for(effect, program().key_prefix + "spare", family_of(case_) != AnomalyFamily::specific)) {
    if (swap.renames && !may_replace) continue;
    std::size_t held = 0;
    std::size_t left = swap.stand_ins.size();
    std::optional<FailedRound> plainest;
    for (const StandIn& stand_in : swap.stand_ins) {
      if (held == swap.needed || held + left-- < swap.needed) break;
      if (stand_in.empty()) continue;
      // The command itself is known to show the fault, which alone proves nothing.
      const bool is_itself = swap.needed > 1 && identity_name(stand_in.back()) == name;
      std::optional<FailedRound> found =
          is_itself ? std::nullopt : fails_alike({in_place_of(effect, stand_in)});
      if (found || is_itself) ++held;
      if (found && held == 1) plainest = std::move(found);
    }
    if (held < swap.needed || (swap.renames && !plainest)) continue;
    suspected_.insert(name);
    if (!swap.renames) return SwapResult::cleared;
    adopt_and_shrink(*std::move(plainest));
    return SwapResult::replaced;
  }
  return SwapResult::needed;
}

// It starts again whenever a command has been replaced by plainer kin, so it goes from the likeliest of
// those.
std::vector<CommandEffect> Generalizer::needed_commands(bool any_will_do) {
  std::vector<CommandEffect> needed;
  for (std::size_t replaced = 0, done = 0; done < effects_.size();) {
    const CommandEffect effect = effects_[effects_.size() - ++done];
    if (any_will_do && plain_stand_in(effect, plain_styles()[0], 0)) continue;
    const SwapResult result = swap_one(effect, replaced < replacements_max);
    if (result == SwapResult::needed) needed.insert(needed.begin(), effect);
    if (result != SwapResult::replaced) continue;
    ++replaced;
    done = 0;
    needed.clear();
  }
  return needed;
}

// A wrong time to live may show only once the clock has ticked. Any command can seem to be needed for that.
void Generalizer::let_time_pass() {
  if (effects_.empty() || !effects_.back().has(CommandSpec::reveals_deadline) || effects_.size() < 2) return;
  Program slower = program();
  Pipeline& last = slower.clients[effects_.back().place.client][effects_.back().place.pipeline];
  if (last.pause_ms > 0) return;
  last.pause_ms = 2;
  if (auto found = fails(slower, std::bind_front(is_same_fault, std::cref(case_))))
    adopt_and_shrink(*std::move(found));
}

// A write that leaves a wrong value shows through whatever comes next: any read, a later write, a watcher.
// Plain reads right after it give all those cases one form.
std::optional<FailedRound> Generalizer::seen_by_reads(const CommandEffect& write) {
  const auto followed_by_reads = [&](const StandIn& sent, std::size_t which) -> std::optional<FailedRound> {
    const StandIn reads = observing_reads(write, which);
    if (reads.empty()) return std::nullopt;
    const Program start = shrinking::ending_with(program(), write.place, reads);
    const auto is_wrong_read = [&](const FailedRound& found) {
      return found.explanation &&
             found.explanation->wrong_command + reads.size() >= found.history().operations.size();
    };
    return fails(shrinking::tidy(shrinking::with_replacements(start, {in_place_of(write, sent)})),
                 is_wrong_read);
  };
  // The reads may be at fault themselves. So they must be right after a plain write, or else both be wrong.
  const auto writes = rebuilding_writes(write);
  std::optional<FailedRound> found = followed_by_reads({write.command}, 0);
  if (!writes) return found && followed_by_reads({write.command}, 1) ? std::move(found) : std::nullopt;
  if (found && !followed_by_reads(*writes, 0)) return found;
  found = followed_by_reads({write.command}, 1);
  return found && !followed_by_reads(*writes, 1) ? std::move(found) : std::nullopt;
}

// If plain reads show one of these commands to be at fault, that becomes the case.
std::optional<std::string> Generalizer::find_faulty_write(const std::vector<CommandEffect>& suspects) {
  for (const CommandEffect& write : suspects) {
    const std::string name = identity_name(write.command);
    if (!case_.explanation || (write.place == effects_.back().place && name == symptom_of(case_).what)) break;
    std::optional<FailedRound> found = seen_by_reads(write);
    // A write that is lost, or made in vain, misleads a watcher too. One that is merely wrong does not.
    if (!found || (symptom_of(case_).wrong_commit != 0 && family_of(*found) != AnomalyFamily::inferred))
      continue;
    adopt_and_shrink(*std::move(found));
    return name;
  }
  return std::nullopt;
}

// Nothing can stand in for these, so the explanation's word is taken.
Names Generalizer::control_commands() const {
  Names names;
  std::ranges::copy_if(case_.commands, std::inserter(names, names.end()), controls_transaction);
  return names;
}

Names Generalizer::blame_in_fixed_order() {
  suspected_.insert(case_.commands.begin(), case_.commands.end());
  open_scripts();
  let_time_pass();
  std::vector<CommandEffect> needed = needed_commands(swap_all({}));
  if (const auto write = find_faulty_write(needed)) {
    needed = needed_commands(false);
    const auto is_other = [&](const CommandEffect& each) { return identity_name(each.command) != *write; };
    if (!std::ranges::all_of(needed, is_other)) std::erase_if(needed, is_other);
  }

  // Plain commands only set keys up, or look at them, unless nothing else is left to blame.
  const std::string wrong = symptom_of(case_).what;
  const auto keep_if_any = [&](const auto& keeps) {
    if (std::ranges::any_of(needed, keeps)) std::erase_if(needed, std::not_fn(keeps));
  };
  const auto is_wrong = [&](const CommandEffect& each) { return identity_name(each.command) == wrong; };
  const auto is_special = [](const CommandEffect& each) { return !is_plainest(identity_name(each.command)); };
  if (std::ranges::none_of(needed, is_special)) keep_if_any(is_wrong);
  keep_if_any(is_special);
  // The last command was running when the server broke down, and the others made its state. So for plain
  // ones.
  if (!needed.empty() && (!case_.explanation || !is_special(needed.back())))
    needed.erase(needed.begin(), needed.end() - 1);
  Names blamed = control_commands();
  for (const CommandEffect& effect : needed) blamed.insert(identity_name(effect.command));
  if (std::ranges::any_of(effects_, [](const CommandEffect& each) { return each.script.has_value(); }))
    blamed.insert("EVAL");
  return blamed;
}

std::string Generalizer::plainest_kin_in_race(const std::string& name) {
  std::vector<Replacement> replacements;
  std::string kin;
  for (const CommandEffect& effect : effects_) {
    const auto plainer =
        identity_name(effect.command) == name ? plainer_kin(effect.command) : std::vector<Command>();
    if (plainer.size() != 1) continue;
    kin = identity_name(plainer[0]);
    replacements.push_back(in_place_of(effect, plainer));
  }
  if (replacements.empty()) return name;
  std::optional<FailedRound> found =
      fails(shrinking::with_replacements(program(), replacements), [&](const FailedRound& each) {
        return each.explanation ? symptom_of(each).what == kin && symptom_of(each).error.empty() &&
                                      !symptom_of(each).should_be_error
                                : each.kind == case_.kind;
      });
  if (!found) return name;
  adopt(*std::move(found));
  return kin;
}

// In a transaction a command is atomic, whatever it is by itself. So if the race goes on with a command in
// one, that command is cleared. Of the others, the reads are to blame: where a transaction locks out all
// else, it hides the race from either side.
Names Generalizer::not_atomic_among(const Names& names) {
  const Symptom symptom = symptom_of(case_);
  Names reads;
  Names writes;
  for (const std::string& name : names) {
    std::vector<Replacement> replacements;
    bool is_read = true;
    for (const CommandEffect& effect : effects_) {
      const Command& command = shrinking::command_at(program(), effect.place);
      if (identity_name(command) != name || effect.queued) continue;
      is_read = name == "EVAL" ? name == symptom.what : !effect.has(CommandSpec::writes);
      replacements.push_back({effect.place, {{"MULTI"}, command, {"EXEC"}}});
    }
    const auto shows = [&](const FailedRound& found) { return symptom_of(found).what == symptom.what; };
    if (!replacements.empty() && !fails(shrinking::with_replacements(program(), replacements), shows))
      (is_read ? reads : writes).insert(name);
  }
  return reads.empty() ? writes : reads;
}

Names Generalizer::blame_in_race() {
  Names names(case_.commands.begin(), case_.commands.end());
  for (const CommandEffect& effect : effects_) {
    if (!case_.explanation) names.insert(identity_name(shrinking::command_at(program(), effect.place)));
  }
  if (case_.explanation) names.insert(symptom_of(case_).what);
  suspected_ = names;
  const Names not_atomic = not_atomic_among(names);
  const bool is_vague = family_of(case_) == AnomalyFamily::symptom;
  if (case_.kind != "torn-command" && !is_vague) {
    // MSET and MGET stand in only where no command is suspected of being torn.
    if (swap_all({.keeps_scripts = false, .joins_keys = not_atomic.empty()})) return {};
    const bool is_script_alone = not_atomic.empty() || not_atomic.contains("EVAL");
    if (names.contains("EVAL") && swap_all({.joins_keys = is_script_alone})) return {"EVAL"};
  }
  if (not_atomic.empty()) return names;
  Names blamed;
  for (const std::string& name : not_atomic) blamed.insert(plainest_kin_in_race(name));
  // The experiments say more than the reply does.
  if (is_vague || case_.kind.starts_with("torn-"))
    case_.kind = blamed.contains("EVAL") ? "torn-script" : "torn-command";
  return blamed;
}

}  // namespace

FailedRound generalized(Trials& trials, FailedRound failure, std::chrono::nanoseconds budget) {
  return Generalizer(trials, std::move(failure), budget).run();
}

}  // namespace redlin
