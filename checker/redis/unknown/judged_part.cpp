#include "checker/redis/unknown/judged_part.h"

#include <algorithm>
#include <ranges>

#include "checker/redis/channels/channel_plan.h"
#include "checker/redis/fold.h"
#include "checker/redis/unknown/key_dependence.h"
#include "checker/redis/unknown/unmodelled_commands.h"
#include "protocol/text.h"
#include "protocol/unmodelled.h"

namespace redlin {
namespace {

// A command that ran, or may have.
struct RunCommand {
  EffectTime time;
  OperationIndex answered_by = 0;  // Itself, or its EXEC.
  std::uint32_t position = 0;      // In its transaction.
  int database = 0;
  const Reply* reply = nullptr;  // Null if it is not known.
  bool is_left_out = false;

  [[nodiscard]] bool is_queued() const { return answered_by != time.index; }
};

struct WatchingExec {
  const model::Action* action = nullptr;
  OperationIndex exec = 0;
  std::vector<OperationIndex> watches;
  EffectPeriod period;  // It ends before the transaction's own commands.
};

class PartBuilder {
 public:
  PartBuilder(ScriptIndex& scripts, UnprovenScripts policy, JudgedPart& part)
      : whole_(*part.whole),
        scripts_(scripts),
        policy_(policy),
        part_(part),
        operations_(part.history.operations) {}

  void run(const Dialect& dialect, const Settings& settings) {
    part_.left_out = replace_unmodelled_commands(part_.history, dialect, settings);
    folded_ = fold(part_.history, dialect, settings);
    list_commands();
    for (RunCommand& command : commands_) add_own_effects(command);
    // A command that is left out makes those unknown that overlap it, and they may come before it.
    while (spread(commands_) && spread(commands_ | std::views::reverse)) {
    }
    for (const WatchingExec& transaction : watching_) drop_unknown_watches(transaction);
    for (const RunCommand& command : commands_) rewrite(command);
    for (OperationIndex index = 0; index < operations_.size(); ++index) {
      if (operations_[index].is_start) part_.left_out.erase(index);
      if (operations_[index].is_push && part_.spoils_messages)
        part_.left_out[index] = "a command that was not judged may have published";
    }
  }

 private:
  [[nodiscard]] const Command& sent(const RunCommand& command) const {
    return whole_.operations[command.time.index].command;
  }
  [[nodiscard]] EffectTime time_of(OperationIndex timed, OperationIndex index) const {
    const Operation& operation = whole_.operations[timed];
    return {operation.call_ns, operation.return_ns, operation.client, index};
  }
  [[nodiscard]] KeyDependence dependence(const RunCommand& command) const {
    return dependence_of(sent(command), command.database, command.reply, scripts_);
  }
  // Without its reply it depends on no key. In EXEC's reply, one part cannot be left open.
  [[nodiscard]] bool is_lone_delete(const RunCommand& command) const {
    const Command& words = sent(command);
    return !command.is_queued() && (is_word(words[0], "DEL") || is_word(words[0], "UNLINK")) &&
           (command.reply == nullptr || command.reply->is<Integer>());
  }

  void list_commands() {
    std::map<std::uint32_t, OperationIndex> latest;
    for (OperationIndex index = 0; index < operations_.size(); ++index)
      previous_.push_back(
          std::exchange(latest.try_emplace(operations_[index].client, index).first->second, index));
    std::map<std::uint32_t, std::vector<OperationIndex>> watches;
    model::Action buffer;
    for (const FoldedStep& step : folded_.steps) {
      if (!step.has_action()) continue;
      const model::Action& action = folded_.action(step, part_.history, buffer);
      const Operation& operation = whole_.operations[step.operation];
      if (action.kind == model::Action::Kind::watch) {
        watches[operation.client].push_back(step.operation);
      } else if (action.kind == model::Action::Kind::transaction) {
        add_transaction(action, step.operation, std::exchange(watches[operation.client], {}));
      } else {
        commands_.push_back({time_of(step.operation, step.operation), step.operation, 0, action.database,
                             observed_reply(operation)});
      }
    }
  }

  void add_transaction(const model::Action& action, OperationIndex exec,
                       std::vector<OperationIndex> watches) {
    std::vector<OperationIndex> queued(action.queue.size());
    OperationIndex first = exec;
    for (std::size_t position = queued.size(); position-- > 0; queued[position] = first) {
      // A refused MULTI or WATCH may stand among them.
      for (first = previous_[first]; operations_[first].command != action.queue[position];)
        first = previous_[first];
    }
    if (!watches.empty()) {
      const EffectPeriod period{time_of(watches.front(), watches.front()), time_of(exec, previous_[first])};
      watching_.push_back({&action, exec, std::move(watches), period});
    }
    const Reply* reply = observed_reply(whole_.operations[exec]);
    const Array* replies = reply != nullptr ? reply->as<Array>() : nullptr;
    if (reply != nullptr && replies == nullptr) return;
    int database = action.database;
    for (std::uint32_t position = 0; position < queued.size(); ++position) {
      const Reply* own = replies != nullptr && position < replies->size() ? &(*replies)[position] : nullptr;
      commands_.push_back({time_of(exec, queued[position]), exec, position, database, own});
      const Command& command = action.queue[position];
      if (is_word(command[0], "SELECT") && (own == nullptr || own->is<Status>()))
        database = model::parse_database(command[1]).value_or(database);
    }
  }

  void add_own_effects(RunCommand& command) {
    if (part_.left_out.contains(command.time.index)) return add_unmodelled(command);
    // A restart may bring back what was overwritten.
    if (whole_.header.durability == Durability::snapshot &&
        std::ranges::count(whole_.events, Event::Kind::restart, &Event::kind) > 0)
      return;
    const KeyDependence uses = dependence(command);
    const bool deletes = is_lone_delete(command) && command.reply != nullptr;
    for (const model::Key key : deletes ? uses.seen : uses.overwritten)
      part_.unknown.add_overwrite(key, command.time);
    if (uses.flushed) part_.unknown.add_flush(*uses.flushed, command.time);
  }

  void add_unmodelled(RunCommand& command) {
    command.is_left_out = true;
    const auto [reach, keys] = unmodelled_writes(sent(command).args());
    for (const std::string_view name : keys)
      part_.unknown.add_unfollowed_write({command.database, name}, command.time);
    if (reach == UnmodelledWrites::Reach::keys) return;
    part_.unknown.add_unfollowed_writes("", command.time);
    part_.spoils_messages |= !operations_[command.time.index].is_start;
  }

  // True if it leaves out a command that writes.
  bool spread(auto&& commands) {
    bool has_spread = false;
    for (RunCommand& command : commands) {
      if (command.is_left_out || is_lone_delete(command)) continue;
      KeyDependence uses = dependence(command);
      if (!must_leave_out(command, uses)) continue;
      leave_out(command, uses);
      has_spread |= !uses.written.empty() || !uses.prefixes_written.empty();
    }
    return has_spread;
  }

  bool must_leave_out(const RunCommand& command, const KeyDependence& uses) {
    const EffectPeriod period{command.time, command.time};
    if (!uses.is_unproven || policy_ == UnprovenScripts::left_out)
      return uses.calls_unmodelled || uses.sees_unknown(part_.unknown, period);
    EffectPeriod& whole = part_.guarded.try_emplace(command.answered_by, period).first->second;
    if (whole.last.precedes(command.time)) whole.last = command.time;
    // The guard sees a script's calls, but not whether it is cached.
    return std::ranges::any_of(
        uses.seen, [&](model::Key key) { return key.database < 0 && part_.unknown.is_unknown(key, period); });
  }

  void leave_out(RunCommand& command, const KeyDependence& uses) {
    command.is_left_out = true;
    note_left_out(command, uses);
    for (const model::Key key : uses.written) part_.unknown.add_unfollowed_write(key, command.time);
    for (const std::string& prefix : uses.prefixes_written)
      part_.unknown.add_unfollowed_writes(prefix, command.time);
    const Args args = sent(command).args();
    part_.spoils_messages |= script_may_use_channels(*find_command(args), args, command.reply, scripts_);
  }

  void note_left_out(const RunCommand& command, const KeyDependence& uses) {
    part_.left_out[command.time.index] = uses.calls_unmodelled
                                             ? "the script has a call that the model does not cover"
                                             : "it depends on an unknown key";
    const auto key = uses.first_unknown(part_.unknown, {command.time, command.time});
    if (key && key->database >= 0 && !operations_[command.time.index].is_start) part_.keys.emplace(key->name);
  }

  void rewrite(const RunCommand& command) {
    Operation& operation = operations_[command.time.index];
    if (is_lone_delete(command) && command.reply != nullptr) {
      const KeyDependence uses = dependence(command);
      if (!uses.sees_unknown(part_.unknown, {command.time, command.time})) return;
      note_left_out(command, uses);
      return operation.reply.reset();
    }
    if (!command.is_left_out) return;
    const Command& words = sent(command);
    const bool caches_script = (is_word(words[0], "EVAL") || is_word(words[0], "EVAL_RO")) &&
                               command.reply != nullptr && !command.reply->is<Error>();
    if (caches_script) {
      operation.command = {"SCRIPT", "LOAD", words[1]};
    } else {
      operation.command = command.is_queued() ? stand_in_command() : Command{"PING"};
    }
    if (!command.is_queued()) return operation.reply.reset();
    if (command.reply == nullptr) return;
    std::get<Array>(operations_[command.answered_by].reply.value())[command.position] =
        Bulk{std::string(caches_script ? scripts_.by_source(words[1]).sha1 : stand_in_command()[1])};
  }

  void drop_unknown_watches(const WatchingExec& transaction) {
    std::set<std::string, std::less<>> unknown;
    for (const model::WatchedKey& key : transaction.action->watched) {
      if (part_.unknown.is_unknown({key.database, key.name}, transaction.period)) unknown.insert(key.name);
    }
    if (unknown.empty()) return;
    part_.keys.insert(unknown.begin(), unknown.end());
    part_.left_out[transaction.exec] = "it watches an unknown key";
    Operation& exec = operations_[transaction.exec];
    if (exec.reply && !exec.reply->is<Array>()) return turn_into_discard(exec);
    // With no watch it would be sure to have run. The model lacks this name, so it gives up on the client.
    const auto changes_connection = [](const Command& command) {
      const Family family = find_command(command.args())->family;
      return command != stand_in_command() && (family == Family::connection || family == Family::pubsub);
    };
    if (!exec.reply && (!exec.lost || std::ranges::any_of(transaction.action->queue, changes_connection))) {
      exec.command = {"(EXEC that watches an unknown key)"};
      return;
    }
    // A WATCH of a key that is watched already has no step.
    for (OperationIndex index = transaction.exec; index > transaction.watches.front();) {
      Operation& watch = operations_[index = previous_[index]];
      if (std::ranges::count(transaction.watches, index) > 0 ||
          (is_word(watch.command[0], "WATCH") && watch.reply == Reply(Status{"OK"})))
        drop_from_watch(watch, unknown);
    }
  }

  static void drop_from_watch(Operation& watch, const std::set<std::string, std::less<>>& names) {
    std::vector<std::string_view> kept{"WATCH"};
    std::ranges::copy_if(watch.command.args().subspan(1), std::back_inserter(kept),
                         [&](std::string_view name) { return !names.contains(name); });
    if (kept.size() == 1) watch.reply.reset();
    watch.command = kept.size() > 1 ? Command(Args(kept)) : Command{"PING"};
  }

  const History& whole_;
  ScriptIndex& scripts_;
  UnprovenScripts policy_;
  JudgedPart& part_;
  std::vector<Operation>& operations_;    // Of the part.
  Folded folded_;                         // With only the unmodelled commands replaced.
  std::vector<OperationIndex> previous_;  // For each operation, its client's one before it.
  std::vector<RunCommand> commands_;
  std::vector<WatchingExec> watching_;
};

}  // namespace

void JudgedPart::guard(const EffectPeriod& period, int database, Args call, ScriptIndex& scripts) const {
  // The model stops at such a command by itself.
  if (find_command(call) == nullptr) guard_has_stopped_script = true;
  if (!dependence_of(Command(call), database, nullptr, scripts).sees_unknown(unknown, period)) return;
  guard_has_stopped_script = true;
  throw model::Unjudgeable{"a script reaches an unknown key with " + show_word(to_upper(call[0]))};
}

std::shared_ptr<const JudgedPart> judged_part_of(const History& history, const Dialect& dialect,
                                                 const Settings& settings, ScriptIndex& scripts,
                                                 UnprovenScripts policy) {
  auto part = std::make_shared<JudgedPart>(history);
  PartBuilder(scripts, policy, *part).run(dialect, settings);
  return part;
}

}  // namespace redlin
