#include "harness/triage/generalize.h"

#include <algorithm>
#include <functional>

#include "checker/explain/formatter.h"
#include "harness/triage/race_blame.h"

namespace redlin {
namespace {

using explaining::identity_name;
using workload::PassThroughScript;

constexpr int scripts_opened_max = 4;
constexpr std::size_t replacements_max = 6;

class FixedOrderBlame : public Experiments {
 public:
  using Experiments::Experiments;

  CommandNames blame();

 private:
  enum class SwapResult : std::uint8_t { cleared, replaced, needed };

  void open_scripts();
  void let_time_pass();
  void sharpen_kind();
  void simplify_subscriptions();
  SwapResult swap_one(const CommandEffect& effect, bool may_replace);
  std::vector<CommandEffect> needed_commands(bool any_will_do);
  std::optional<FailedRound> seen_by_reads(const CommandEffect& write);
  std::optional<std::string> find_faulty_write(const std::vector<CommandEffect>& suspects);
};

// An explanation infers a fault of ordering only from plain commands. With others it sees just a wrong reply.
void FixedOrderBlame::sharpen_kind() {
  const auto is_vague = [](const FailedRound& failure) {
    return family_of(failure) == AnomalyFamily::symptom || failure.kind == "wrong-type-accepted";
  };
  if (!is_vague(current) || effects.size() < 2) return;
  for (const PlainStyle& style : plain_styles()) {
    auto found = fails(shrinking::with_replacements(program(), rewritten(style, {})),
                       [](const FailedRound& each) { return family_of(each) == AnomalyFamily::inferred; });
    if (found) return adopt_and_shrink(*std::move(found));
  }
}

// Replaces a script by the commands that it calls, or failing that, by one script for each.
void FixedOrderBlame::open_scripts() {
  for (int opened = 0; opened < scripts_opened_max; ++opened) {
    std::optional<FailedRound> found;
    for (const CommandEffect& effect : effects) {
      if (found || effect.calls.empty()) continue;
      StandIn one_each;
      for (const Command& call : effect.calls)
        one_each.push_back(PassThroughScript{.commands = {call}}.command());
      for (const StandIn& calls : {effect.calls, one_each}) {
        if (found) break;
        found = fails(shrinking::with_replacements(program(), {{effect.place, calls}}),
                      std::bind_front(is_same_fault, std::cref(current)));
      }
    }
    if (!found) return;
    adopt_and_shrink(*std::move(found));
  }
}

// Any command lets a subscriber read its messages, and most faults need no pattern or shard channel.
void FixedOrderBlame::simplify_subscriptions() {
  const auto is_same_kind = [&](const FailedRound& found) { return found.kind == current.kind; };
  std::vector<shrinking::Replacement> plain;
  std::set<std::uint32_t> subscribers;
  for (const CommandEffect& effect : effects) {
    if (const auto command = on_one_channel(effect, program().key_prefix + "c0"))
      plain.push_back(in_place_of(effect, {*command}));
    if (effect.has(CommandSpec::changes_subscriptions)) subscribers.insert(effect.place.client);
  }
  if (subscribers.empty()) return;
  for (const bool replaces_last : {true, false}) {
    for (Program variant : {shrinking::with_replacements(program(), plain), program()}) {
      for (const std::uint32_t client : subscribers) {
        const std::uint32_t phase = shrinking::phase_count(variant);
        auto& pipelines = variant.clients[client];
        if (replaces_last) pipelines.back().commands.back() = {"PING"};
        pipelines.push_back({.phase = phase, .commands = {{"PING"}}});
      }
      if (auto found = fails(variant, is_same_kind)) return adopt_and_shrink(*std::move(found));
    }
  }
}

// A wrong time to live may show only once the clock has ticked. Any command can seem to be needed for that.
void FixedOrderBlame::let_time_pass() {
  if (effects.empty() || !effects.back().has(CommandSpec::reveals_deadline) || effects.size() < 2) return;
  Program slower = program();
  Pipeline& last = slower.clients[effects.back().place.client][effects.back().place.pipeline];
  if (last.pause_ms > 0) return;
  last.pause_ms = 2;
  if (auto found = fails(slower, std::bind_front(is_same_fault, std::cref(current))))
    adopt_and_shrink(*std::move(found));
}

FixedOrderBlame::SwapResult FixedOrderBlame::swap_one(const CommandEffect& effect, bool may_replace) {
  const std::string name = identity_name(effect.command);
  for (const Swap& swap :
       swaps_for(effect, program().key_prefix + "spare", family_of(current) != AnomalyFamily::specific)) {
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
    suspected.insert(name);
    if (!swap.renames) return SwapResult::cleared;
    adopt_and_shrink(*std::move(plainest));
    return SwapResult::replaced;
  }
  return SwapResult::needed;
}

// Replacing a command by plainer kin starts this again. That is likeliest for the last, so it goes first.
std::vector<CommandEffect> FixedOrderBlame::needed_commands(bool any_will_do) {
  std::vector<CommandEffect> needed;
  for (std::size_t replaced = 0, done = 0; done < effects.size();) {
    const CommandEffect effect = effects[effects.size() - ++done];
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

// A write that leaves a wrong value shows through whatever comes next: any read, a later write, a watcher.
// Plain reads right after it give all those cases one form.
std::optional<FailedRound> FixedOrderBlame::seen_by_reads(const CommandEffect& write) {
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
std::optional<std::string> FixedOrderBlame::find_faulty_write(const std::vector<CommandEffect>& suspects) {
  for (const CommandEffect& write : suspects) {
    std::string name = identity_name(write.command);
    if (!current.explanation || (write.place == effects.back().place && name == symptom_of(current).what))
      break;
    std::optional<FailedRound> found = seen_by_reads(write);
    // A write that is lost, or made in vain, misleads a watcher too. One that is merely wrong does not.
    if (!found || (symptom_of(current).wrong_commit != 0 && family_of(*found) != AnomalyFamily::inferred))
      continue;
    adopt_and_shrink(*std::move(found));
    return name;
  }
  return std::nullopt;
}

CommandNames FixedOrderBlame::blame() {
  open_scripts();
  simplify_subscriptions();
  let_time_pass();
  sharpen_kind();
  const bool any_will_do = fails_in_plain_styles({}) ||
                           (restores_a_value(effects) && fails_in_plain_styles({Rewrite::Writes::restoring}));
  if (!any_will_do && empties_a_key(effects)) fails_in_plain_styles({Rewrite::Writes::emptying});
  std::vector<CommandEffect> needed = needed_commands(any_will_do);
  if (const auto write = find_faulty_write(needed)) {
    needed = needed_commands(false);
    const auto is_other = [&](const CommandEffect& each) { return identity_name(each.command) != *write; };
    if (!std::ranges::all_of(needed, is_other)) std::erase_if(needed, is_other);
  }

  // HELLO only chooses the protocol in which some other command is wrong.
  const auto is_hello = [](const CommandEffect& each) { return is_word(each.command[0], "HELLO"); };
  const bool needs_hello = std::erase_if(needed, is_hello) > 0;

  // Plain commands only set keys up, or look at them, unless nothing else is left to blame.
  const std::string wrong = symptom_of(current).what;
  const auto keep_if_any = [&](const auto& keeps) {
    if (std::ranges::any_of(needed, keeps)) std::erase_if(needed, std::not_fn(keeps));
  };
  const auto is_wrong = [&](const CommandEffect& each) { return identity_name(each.command) == wrong; };
  const auto is_special = [](const CommandEffect& each) {
    return !is_plainest(identity_name(each.command)) ||
           std::ranges::any_of(each.keys, &KeyOutcome::lost_field_deadline);
  };
  if (std::ranges::none_of(needed, is_special)) keep_if_any(is_wrong);
  keep_if_any(is_special);
  // Most cases of a consumer group need it only to make entries pending.
  keep_if_any(
      [&](const CommandEffect& each) { return is_wrong(each) || !is_word(each.command[0], "XREADGROUP"); });
  // Of several plain commands, or of those before a breakdown, the earlier ones only make the state.
  if (!needed.empty() && (!current.explanation || !is_special(needed.back())))
    needed.erase(needed.begin(), needed.end() - 1);
  // Nothing can stand in for the commands that control a transaction, so the explanation's word is taken.
  CommandNames blamed;
  std::ranges::copy_if(current.commands, std::inserter(blamed, blamed.end()), controls_transaction);
  for (const CommandEffect& effect : needed) blamed.insert(identity_name(effect.command));
  if (needs_hello) blamed.insert("HELLO");
  if (std::ranges::any_of(effects, [](const CommandEffect& each) { return each.script.has_value(); }))
    blamed.insert("EVAL");
  return blamed;
}

}  // namespace

FailedRound generalized(Trials& trials, FailedRound failure, std::chrono::nanoseconds budget) {
  FixedOrderBlame experiments(trials, std::move(failure), budget);
  FailedRound& cause = experiments.current;
  CommandNames blamed = cause.races() ? blame_in_race(experiments) : CommandNames();
  if (!cause.races()) blamed = experiments.blame();
  if (trials.is_over()) return std::move(cause);
  cause.commands.assign(blamed.begin(), blamed.end());
  cause.also_through.clear();
  add_also_through(cause.also_through, cause.commands,
                   std::vector(experiments.suspected.begin(), experiments.suspected.end()));
  cause.is_generalized = true;
  return std::move(cause);
}

}  // namespace redlin
