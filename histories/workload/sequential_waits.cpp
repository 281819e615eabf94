// Scripted orders in which time passes. A slow machine makes them prove less, but never fail.
#include <string>

#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

// Long enough for the next few commands to arrive while the key lives.
constexpr std::uint32_t lifetime_ms = 12;
// Beyond the model's slack, yet short enough that a server's background sweep has seldom come by.
constexpr std::uint32_t margin_ms = 6;
// Lua takes about 3 ms over this many.
constexpr std::string_view spin_turns = "600000";
// Ample for a push to arrive, yet each run that loses a wake-up takes this long.
constexpr std::string_view wait_seconds = "0.1";

// Every way to give a key a value and a deadline.
Commands doomed(Round& round, Key key, std::uint32_t after_ms) {
  auto& composer = round.composer();
  const auto name = composer.name(key);
  const auto delay = std::to_string(after_ms);
  const auto roll = key.type == Type::string ? round.dice().below(5) : 0;
  if (roll == 1 && round.may_use("PSETEX")) return {{"PSETEX", name, delay, composer.value()}};
  if (roll == 2 && round.may_use("GETEX")) return {composer.fill(key), {"GETEX", name, "PX", delay}};
  if (roll >= 3 && round.may_use("SET PX")) return {{"SET", name, composer.value(), "PX", delay}};
  return {composer.fill(key), {"PEXPIRE", name, delay}};
}

Command blocking_pop(Round& round, Type type, std::string_view first, std::string_view second,
                     std::string_view timeout) {
  const auto roll = round.dice().below(8);
  const auto unless_lacking = [&](Command command) {
    return round.may_use(command[0]) ? command
                                     : Command{type == Type::list ? "BLPOP" : "BZPOPMIN", first, timeout};
  };
  if (type == Type::sorted_set) {
    if (roll < 2) return unless_lacking({"BZMPOP", timeout, "2", first, second, "MIN", "COUNT", "2"});
    return unless_lacking({roll < 5 ? "BZPOPMIN" : "BZPOPMAX", first, second, timeout});
  }
  if (roll == 0) return unless_lacking({"BLMOVE", first, second, "LEFT", "RIGHT", timeout});
  if (roll == 1) return unless_lacking({"BRPOPLPUSH", first, second, timeout});
  if (roll == 2) return unless_lacking({"BLMPOP", timeout, "2", first, second, "RIGHT", "COUNT", "2"});
  if (roll == 3) return unless_lacking({"BRPOP", first, second, timeout});
  return roll < 6 ? Command{"BLPOP", first, timeout} : Command{"BLPOP", second, first, timeout};
}

// Every way to fill an absent key, from `source` if it takes one.
Commands supply(Round& round, Key key, Key source) {
  auto& composer = round.composer();
  const auto to = composer.name(key);
  const auto from = composer.name(source);
  Commands ways = {{"RENAME", from, to}, {"RENAMENX", from, to}, {"COPY", from, to}, composer.change(key)};
  if (key.type == Type::list) {
    extend(ways, {{"LPUSH", to, composer.value()},
                  {"LMOVE", from, to, "LEFT", "RIGHT"},
                  {"RPOPLPUSH", from, to},
                  {"SORT", from, "ALPHA", "STORE", to}});
  } else {
    extend(ways, {{"ZINCRBY", to, "1", composer.member()},
                  {"ZRANGESTORE", to, from, "0", "-1"},
                  {round.dice().one_of<std::string_view>({"ZUNIONSTORE", "ZINTERSTORE", "ZDIFFSTORE"}), to,
                   "1", from}});
  }
  std::erase_if(ways, [&](const Command& way) {
    return !round.may_use(way[0]) ||
           (way[0] == "SORT" && !(round.may_use("SORT STORE") && round.may_use("SORT ALPHA")));
  });
  const auto roll = round.dice().below(10);
  if (roll == 0 && round.menu().capabilities.has_databases() && round.may_use("MOVE")) {
    round.note_second_database();
    return {control().select_second, composer.change(key), {"MOVE", to, "0"}, control().select_first};
  }
  const Command way = round.dice().pick(ways);
  if (roll < 3) return transaction({composer.change(source), way});
  return {composer.change(source), roll < 5 && round.may_use("EVAL") ? relay(round, way) : way};
}

// What a waiting client must not see the middle of.
Commands atomic_push(Round& round, Key key) {
  auto& composer = round.composer();
  const Key other{key.type, 1 - key.number};
  Commands steps = {composer.change(key)};
  switch (round.dice().below(6)) {
    case 0:
      return steps;
    case 1:
      steps.push_back(composer.remove({key}));
      break;
    case 2:
      steps.push_back(composer.change(other));
      break;
    default:
      steps.push_back(composer.read(key));
  }
  if (round.dice().percent(35) && round.may_use("EVAL"))
    return {Relay{.kind = Relay::Kind::pair, .commands = steps}.command()};
  return transaction(std::move(steps));
}

}  // namespace

void deadline_against_watcher(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  // Each watcher has a key of its own, so that one wait serves them all.
  constexpr std::uint32_t watchers = 3;
  const auto type = dice.percent(50) ? Type::string : composer.some_type(all_types);
  composer.focus(bit_of(type), watchers);
  std::vector<std::uint32_t> late_watchers;
  for (std::uint32_t client = 0; client < watchers; ++client) {
    const Key key{type, client};
    auto commands = doomed(round, key, lifetime_ms);
    if (dice.percent(15) && round.may_use("PERSIST")) commands.push_back({"PERSIST", composer.name(key)});
    if (dice.percent(55)) {
      commands.push_back({"WATCH", composer.name(key)});
    } else {
      late_watchers.push_back(client);
    }
    round.burst(client, std::move(commands));
  }
  round.pause(lifetime_ms + margin_ms);
  for (const auto client : late_watchers) round.send(client, {{"WATCH", composer.name({type, client})}});
  for (std::uint32_t client = 0; client < watchers; ++client) {
    const Key key{type, client};
    // A read, or a DEL that finds nothing, makes a server remove the dead key.
    if (dice.percent(35))
      round.send((client + 1) % watchers, {dice.percent(70) ? composer.read(key) : composer.remove({key})});
    round.send(client, transaction({composer.read(key)}));
  }
}

void deadline_against_command(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  composer.focus(bit_of(composer.some_type(all_types)) | bit_of(Type::string), 2);
  Commands commands;
  for (const auto key : composer.keys_in_focus()) {
    extend(commands, dice.percent(80) ? doomed(round, key, lifetime_ms) : Commands{composer.fill(key)});
  }
  // Some writes keep a deadline, some clear it and some carry it to another key.
  for (auto count = dice.below(3); count > 0; --count) {
    commands.push_back(round.command({.with = Form::writes, .needs_key = true, .evenly = true}));
  }
  round.burst(rival, std::move(commands));
  round.pause(lifetime_ms + margin_ms);
  for (auto count = dice.between(2, 5); count > 0; --count) {
    const auto& form = round.form({.needs_key = true, .evenly = true});
    round.send(watcher, deliver(round, form, composer.compose(form)));
  }
}

void deadline_inside_atomic_step(Round& round) {
  auto& composer = round.composer();
  composer.focus(bit_of(Type::string), 1);
  const Key key;
  if (!round.may_use("EVAL") || !round.may_use(features::slow_scripts) || round.dice().percent(45)) {
    // With no script to slow it down, a transaction needs many commands to last until the deadline.
    auto commands = doomed(round, key, round.dice().between(1, 2));
    const Commands reads(round.dice().one_of({16U, 60U}), composer.read(key));
    const bool set_inside = round.dice().percent(70);
    extend(commands, set_inside ? reads : transaction(reads));
    round.burst(watcher, set_inside ? transaction(std::move(commands)) : std::move(commands));
    return;
  }
  const auto name = composer.name(key);
  const Command spin{"EVAL", scripts::spin, "0", spin_turns};
  const auto roll = round.dice().below(4);
  auto commands = doomed(round, key, roll == 0 ? 1 : 2);
  if (roll == 0) {
    extend(commands, {spin, composer.read(key)});
    commands = transaction(std::move(commands));
  } else if (roll == 1) {
    extend(commands, transaction({composer.read(key), spin, composer.read(key)}));
  } else {
    commands.push_back(
        {"EVAL", roll == 2 ? scripts::slow_reads : scripts::slow_lease, "1", name, spin_turns});
  }
  round.burst(watcher, std::move(commands));
}

void blocked_pop(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  const auto type = dice.percent(70) ? Type::list : Type::sorted_set;
  if (!round.may_use(type == Type::list ? "BLPOP" : "BZPOPMIN")) return;
  composer.focus(bit_of(type), 2);
  const Key key{type, 0};
  const auto waiters = dice.between(1, 2);
  const bool starved = dice.percent(8);
  for (std::uint32_t i = 0; i < waiters; ++i) {
    const auto pop = blocking_pop(round, type, composer.name(key), composer.name({type, 1}),
                                  starved ? "0.01" : wait_seconds);
    round.burst(rival + i, {pop}).detached = true;
    round.pause(2);
  }
  if (starved) return;
  if (dice.percent(30)) round.send(watcher, {{"WATCH", composer.name({type, dice.below(2)})}});
  round.send(watcher, atomic_push(round, key));
  round.send(watcher, test_of_watch(round));
  if (round.may_use("EXISTS")) round.send(watcher, {{"EXISTS", composer.name(key)}});
  // Enough for every waiter, so that none waits for its timeout.
  for (std::uint32_t i = 0; i < waiters; ++i) round.send(watcher, {composer.change(key)});
  for (std::uint32_t i = 0; i < waiters; ++i) round.send(rival + i, {control().ping});
}

// Nothing else feeds the waiter, so it times out unless this one write wakes it.
void woken_pop(Round& round) {
  auto& composer = round.composer();
  const auto type = round.dice().percent(55) ? Type::list : Type::sorted_set;
  if (!round.may_use(type == Type::list ? "BLPOP" : "BZPOPMIN")) return;
  composer.focus(bit_of(type), 3);
  const Key key{type, 0};
  const auto pop = blocking_pop(round, type, composer.name(key), composer.name({type, 1}), wait_seconds);
  round.burst(rival, {pop}).detached = true;
  round.pause(2);
  const bool swaps = round.menu().capabilities.exclusive && round.menu().capabilities.has_databases() &&
                     round.may_use("SWAPDB") && round.dice().percent(15);
  if (swaps) {
    round.note_second_database();
    const auto swap = round.dice().one_of<Command>({{"SWAPDB", "0", "1"}, {"SWAPDB", "1", "0"}});
    round.burst(watcher, {control().select_second, composer.change(key), control().select_first, swap});
  } else {
    round.burst(watcher, supply(round, key, {type, 2}));
  }
  round.send(rival, {round.may_use("EXISTS") ? Command{"EXISTS", composer.name(key)} : control().ping});
}

}  // namespace redlin::workload
