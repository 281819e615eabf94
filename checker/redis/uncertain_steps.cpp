#include "checker/redis/uncertain_steps.h"

#include <algorithm>
#include <set>

#include "checker/redis/channels/channel_plan.h"
#include "checker/redis/footprint.h"
#include "checker/redis/key_cells.h"
#include "protocol/command_arguments.h"

namespace redlin {
namespace {

class UncertaintyFinder {
 public:
  UncertaintyFinder(const History& history, const Folded& folded, ScriptIndex& scripts)
      : history_(history),
        folded_(folded),
        scripts_(scripts),
        found_{std::vector<bool>(folded.steps.size()), std::vector<bool>(folded.steps.size())},
        reads_clock_(folded.steps.size()) {}

  UncertainSteps run() && {
    for_each_step([&](const model::Action& action, const Reply* reply) {
      for_each_command_run(action, reply, [&](const CommandSpec& spec, Args args, const Reply* own_reply) {
        if (spec.name.starts_with("EVAL") || spec.name.starts_with("FCALL"))
          add_script(spec, args, own_reply);
      });
    });
    if (has_stamps_) find_readers_of_stamps();
    if (std::ranges::find(found_.is_uncertain, true) == found_.is_uncertain.end()) return std::move(found_);
    for_each_step([&](const model::Action& action, const Reply* reply) { add_footprint(action, reply); });
    spread();
    if (spoils_all_) found_.is_uncertain.assign(folded_.steps.size(), true);
    for (std::size_t step = 0; step < reads_clock_.size(); ++step)
      found_.needs_clock[step] =
          found_.needs_clock[step] || (reads_clock_[step] && found_.is_uncertain[step]);
    if (!folded_.subscribers.empty()) find_uncertain_messages();
    return std::move(found_);
  }

 private:
  using StepIndex = std::uint32_t;
  struct ScriptRead {
    StepIndex step = 0;
    checker::Cell key = 0;
    const ValueScope* sees = nullptr;
  };
  using Link = std::pair<std::uint32_t, std::uint32_t>;

  template <class Visit>
  void for_each_step(Visit visit) {
    model::Action buffer;
    for (step_ = 0; step_ < folded_.steps.size(); ++step_) {
      const FoldedStep& step = folded_.steps[step_];
      if (step.has_action())
        visit(folded_.action(step, history_, buffer), observed_reply(history_.operations[step.operation]));
    }
  }

  // Keys of one name count as one, whatever their database, so SELECT and SWAPDB need no care.
  checker::Cell number_of(model::Key key) { return keys_.of({std::min(key.database, 0), key.name}); }
  ValueScope& stamps_in(checker::Cell key) {
    stamps_.resize(keys_.size());
    return stamps_[key];
  }

  void add_script(const CommandSpec& spec, Args args, const Reply* reply) {
    const KnownScript* script = scripts_.script_run_by(spec, args);
    if (script == nullptr && is_missing_script(reply)) return;
    const bool may_write =
        spec.has(CommandSpec::writes) && (script == nullptr || !script->proved.writes_nothing);
    if (script != nullptr ? script->reach.clock != ClockUse::none : scripts_.some_function_reads_clock())
      reads_clock_[step_] = true;
    if (script == nullptr || !script->reach.keys) {
      found_.is_uncertain[step_] = true;
      spoils_all_ |= may_write;
      return;
    }
    if (script->reach.clock == ClockUse::decides) found_.is_uncertain[step_] = true;
    const Args declared = args.subspan(3, key_uses(spec, args).size());
    for (const KeyTemplate& use : *script->reach.keys) {
      for (KeyBound& bound : fill_in(use.name, declared, args.subspan(3 + declared.size()), reply)) {
        if (bound.is_prefix) {
          found_.is_uncertain[step_] = true;
          if (may_write && use.may_write) spoilt_prefixes_.insert(std::move(bound.name));
          continue;
        }
        const checker::Cell key = number_of({0, bound.name});
        stamps_in(key).add(use.stamps);
        has_stamps_ |= !use.stamps.empty();
        if (!use.sees.empty()) script_reads_.push_back({step_, key, &use.sees});
      }
    }
  }

  void find_uncertain_messages() {
    for_each_step([&](const model::Action& action, const Reply* reply) {
      if (!found_.is_uncertain[step_]) return;
      found_.spoils_messages |=
          folded_.subscriber_of(history_.operations[folded_.steps[step_].operation].client) != nullptr;
      for_each_command_run(action, reply, [&](const CommandSpec& spec, Args args, const Reply* own_reply) {
        found_.spoils_messages |=
            spec.family == Family::pubsub || script_may_use_channels(spec, args, own_reply, scripts_);
      });
    });
  }

  void find_readers_of_stamps() {
    const auto mark = [&](StepIndex step) { found_.is_uncertain[step] = found_.needs_clock[step] = true; };
    for (const ScriptRead& read : script_reads_) {
      if (stamps_in(read.key).meets(*read.sees)) mark(read.step);
    }
    for_each_step([&](const model::Action& action, const Reply* reply) {
      // A ZADD of the score that a member has already trips no watch.
      for (const model::WatchedKey& key : action.watched) {
        if (!stamps_in(number_of({0, key.name})).empty()) mark(step_);
      }
      for_each_command_run(action, reply, [&](const CommandSpec& spec, Args args, const Reply* /*reply*/) {
        if (spec.family != Family::script && sees_stamp(spec, args)) mark(step_);
      });
    });
  }

  bool sees_stamp(const CommandSpec& spec, Args args) {
    if (spec.has(CommandSpec::reaches_further) && !key_patterns(spec, args).empty()) return true;
    return std::ranges::any_of(key_uses(spec, args), [&](KeyUse use) {
      const ValueScope& stamps = stamps_in(number_of({0, args[use.position]}));
      return !stamps.empty() && stamps.meets(values_seen_by(spec, KnownWords(args.begin(), args.end())));
    });
  }

  void add_footprint(const model::Action& action, const Reply* reply) {
    const KeyFootprint footprint = key_footprint(action, reply, scripts_);
    // A FLUSHDB or a SWAPDB by itself does the same to a key whatever the others hold.
    if (footprint.every_key == KeyAccessKind::read) found_.is_uncertain[step_] = true;
    spoils_all_ |= footprint.every_key > KeyAccessKind::read && action.kind != model::Action::Kind::command;
    const auto add = [&](model::Key key, bool uses, bool writes) {
      if (uses) users_.emplace_back(number_of(key), step_);
      if (writes) writes_.emplace_back(step_, number_of(key));
    };
    for (const KeyAccess& key : footprint.keys) add(key.key, true, key.access >= KeyAccessKind::write);
    for (const CodeAccess& code : footprint.code)
      add(code.key, code.kind != CodeAccess::Kind::load, code.kind != CodeAccess::Kind::look_up);
  }

  [[nodiscard]] bool has_spoilt_prefix(std::string_view name, const std::set<std::size_t>& sizes) const {
    return std::ranges::any_of(
        sizes, [&](std::size_t size) { return spoilt_prefixes_.contains(name.substr(0, size)); });
  }

  // An uncertain step spoils the keys that it writes, and a spoilt key makes each of its users uncertain.
  void spread() {
    std::ranges::sort(users_);
    std::vector<StepIndex> pending;
    for (StepIndex step = 0; step < folded_.steps.size(); ++step) {
      if (found_.is_uncertain[step]) pending.push_back(step);
    }
    std::vector<bool> is_spoilt(keys_.size());
    const auto spoil = [&](checker::Cell key) {
      if (is_spoilt[key]) return;
      is_spoilt[key] = true;
      for (const Link& user : std::ranges::equal_range(users_, key, {}, &Link::first)) {
        if (!found_.is_uncertain[user.second]) pending.push_back(user.second);
        found_.is_uncertain[user.second] = true;
      }
    };
    std::set<std::size_t> sizes;
    for (const std::string& prefix : spoilt_prefixes_) sizes.insert(prefix.size());
    for (checker::Cell key = 0; key < keys_.size(); ++key) {
      if (keys_.key(key).database == 0 && has_spoilt_prefix(keys_.key(key).name, sizes)) spoil(key);
    }
    while (!pending.empty()) {
      const auto written = std::ranges::equal_range(writes_, pending.back(), {}, &Link::first);
      pending.pop_back();
      for (const Link& write : written) spoil(write.second);
    }
  }

  const History& history_;
  const Folded& folded_;
  ScriptIndex& scripts_;
  UncertainSteps found_;
  std::vector<bool> reads_clock_;
  StepIndex step_ = 0;  // The one that is being visited.
  KeyCells keys_;
  std::vector<ValueScope> stamps_;  // For each key, where a script may store the time.
  bool has_stamps_ = false;
  std::vector<ScriptRead> script_reads_;
  std::set<std::string, std::less<>> spoilt_prefixes_;
  bool spoils_all_ = false;
  std::vector<Link> users_;   // A key, and a step that uses it.
  std::vector<Link> writes_;  // A step, and a key that it may write.
};

}  // namespace

UncertainSteps find_uncertain_steps(const History& history, const Folded& folded, ScriptIndex& scripts) {
  return UncertaintyFinder(history, folded, scripts).run();
}

Folded certain_part(const Folded& folded, const UncertainSteps& steps) {
  Folded part = folded;
  part.steps.clear();
  for (std::size_t index = 0; index < folded.steps.size(); ++index) {
    if (!steps.is_uncertain[index]) part.steps.push_back(folded.steps[index]);
  }
  if (steps.spoils_messages) part.forget_subscribers();
  return part;
}

}  // namespace redlin
