// Sequential patterns in which time passes. A slow machine makes them prove less, but never fail.
#include <string>

#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

// Long enough for the next few commands to arrive while the key lives.
constexpr std::uint32_t lifetime_ms = 12;
// More than the model's tolerance for clocks, yet so short that a server's background expiry has seldom run.
constexpr std::uint32_t margin_ms = 6;
// Lua takes about 3 ms over this many.
constexpr std::string_view spin_turns = "600000";
// Ample for a push to arrive, yet each run that loses a wake-up takes this long.
constexpr std::string_view wait_seconds = "0.1";

// Every way to give a key a value and a deadline.
Commands write_with_deadline(RoundBuilder& round, TypedKey key, std::uint32_t after_ms) {
  auto& generator = round.generator();
  const auto name = generator.name(key);
  const auto delay = std::to_string(after_ms);
  const auto roll = key.type == Type::string ? round.random().below(5) : 0;
  if (roll == 1 && round.may_use("PSETEX")) return {{"PSETEX", name, delay, generator.value()}};
  if (roll == 2 && round.may_use("GETEX")) return {generator.fill(key), {"GETEX", name, "PX", delay}};
  if (roll >= 3 && round.may_use("SET PX")) return {{"SET", name, generator.value(), "PX", delay}};
  return {generator.fill(key), {"PEXPIRE", name, delay}};
}

Command blocking_pop(RoundBuilder& round, Type type, std::string_view first, std::string_view second,
                     std::string_view timeout) {
  const auto roll = round.random().below(8);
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
Commands fill_absent_key(RoundBuilder& round, TypedKey key, TypedKey source) {
  auto& generator = round.generator();
  const auto to = generator.name(key);
  const auto from = generator.name(source);
  Commands ways = {{"RENAME", from, to}, {"RENAMENX", from, to}, {"COPY", from, to}, generator.change(key)};
  if (key.type == Type::list) {
    extend(ways, {{"LPUSH", to, generator.value()},
                  {"LMOVE", from, to, "LEFT", "RIGHT"},
                  {"RPOPLPUSH", from, to},
                  {"SORT", from, "ALPHA", "STORE", to}});
  } else {
    extend(ways, {{"ZINCRBY", to, "1", generator.member()},
                  {"ZRANGESTORE", to, from, "0", "-1"},
                  {round.random().one_of<std::string_view>({"ZUNIONSTORE", "ZINTERSTORE", "ZDIFFSTORE"}), to,
                   "1", from}});
  }
  std::erase_if(ways, [&](const Command& way) {
    return !round.may_use(way[0]) ||
           (way[0] == "SORT" && !(round.may_use("SORT STORE") && round.may_use("SORT ALPHA")));
  });
  const auto roll = round.random().below(10);
  if (roll == 0 && round.settings().capabilities.has_databases() && round.may_use("MOVE")) {
    round.note_second_database();
    return {control().select_second, generator.change(key), {"MOVE", to, "0"}, control().select_first};
  }
  const Command way = round.random().pick(ways);
  if (roll < 3) return transaction({generator.change(source), way});
  return {generator.change(source), roll < 5 && round.may_use("EVAL") ? pass_through(round, way) : way};
}

// What a waiting client must not see the middle of.
Commands atomic_push(RoundBuilder& round, TypedKey key) {
  auto& generator = round.generator();
  const TypedKey other{key.type, 1 - key.number};
  Commands steps = {generator.change(key)};
  switch (round.random().below(6)) {
    case 0:
      return steps;
    case 1:
      steps.push_back(generator.remove({key}));
      break;
    case 2:
      steps.push_back(generator.change(other));
      break;
    default:
      steps.push_back(generator.read(key));
  }
  if (round.random().percent(35) && round.may_use("EVAL"))
    return {PassThroughScript{.kind = PassThroughScript::Kind::pair, .commands = steps}.command()};
  return transaction(std::move(steps));
}

}  // namespace

void deadline_against_watcher(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  // Each watcher has a key of its own, so that one wait serves them all.
  constexpr std::uint32_t watchers = 3;
  const auto type = random.percent(50) ? Type::string : generator.some_type(all_types);
  generator.focus(bit_of(type), watchers);
  std::vector<std::uint32_t> late_watchers;
  for (std::uint32_t client = 0; client < watchers; ++client) {
    const TypedKey key{type, client};
    auto commands = write_with_deadline(round, key, lifetime_ms);
    if (random.percent(15) && round.may_use("PERSIST")) commands.push_back({"PERSIST", generator.name(key)});
    if (random.percent(55)) {
      commands.push_back({"WATCH", generator.name(key)});
    } else {
      late_watchers.push_back(client);
    }
    round.pipeline(client, std::move(commands));
  }
  round.pause(lifetime_ms + margin_ms);
  for (const auto client : late_watchers) round.send(client, {{"WATCH", generator.name({type, client})}});
  for (std::uint32_t client = 0; client < watchers; ++client) {
    const TypedKey key{type, client};
    // A read, or a DEL that finds nothing, makes a server remove the dead key.
    if (random.percent(35))
      round.send((client + 1) % watchers,
                 {random.percent(70) ? generator.read(key) : generator.remove({key})});
    round.send(client, transaction({generator.read(key)}));
  }
}

void deadline_against_command(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  generator.focus(bit_of(generator.some_type(all_types)) | bit_of(Type::string), 2);
  Commands commands;
  for (const auto key : generator.keys_in_focus()) {
    extend(commands,
           random.percent(80) ? write_with_deadline(round, key, lifetime_ms) : Commands{generator.fill(key)});
  }
  // Some writes keep a deadline, some clear it and some carry it to another key.
  for (auto count = random.below(3); count > 0; --count) {
    commands.push_back(round.command({.with = Form::writes, .needs_key = true, .evenly = true}));
  }
  round.pipeline(other_client, std::move(commands));
  round.pause(lifetime_ms + margin_ms);
  for (auto count = random.between(2, 5); count > 0; --count) {
    const auto& form = round.form({.needs_key = true, .evenly = true});
    round.send(watcher, wrap_at_random(round, form, generator.generate(form)));
  }
}

void deadline_inside_atomic_step(RoundBuilder& round) {
  auto& generator = round.generator();
  generator.focus(bit_of(Type::string), 1);
  const TypedKey key;
  if (!round.may_use("EVAL") || !round.may_use(features::slow_scripts) || round.random().percent(45)) {
    // With no script to slow it down, a transaction needs many commands to last until the deadline.
    auto commands = write_with_deadline(round, key, round.random().between(1, 2));
    const Commands reads(round.random().one_of({16U, 60U}), generator.read(key));
    const bool set_inside = round.random().percent(70);
    extend(commands, set_inside ? reads : transaction(reads));
    round.pipeline(watcher, set_inside ? transaction(std::move(commands)) : std::move(commands));
    return;
  }
  const auto name = generator.name(key);
  const Command spin{"EVAL", scripts::spin, "0", spin_turns};
  const auto roll = round.random().below(4);
  auto commands = write_with_deadline(round, key, roll == 0 ? 1 : 2);
  if (roll == 0) {
    extend(commands, {spin, generator.read(key)});
    commands = transaction(std::move(commands));
  } else if (roll == 1) {
    extend(commands, transaction({generator.read(key), spin, generator.read(key)}));
  } else {
    commands.push_back(
        {"EVAL", roll == 2 ? scripts::slow_reads : scripts::slow_lease, "1", name, spin_turns});
  }
  round.pipeline(watcher, std::move(commands));
}

void blocked_pop(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  const auto type = random.percent(70) ? Type::list : Type::sorted_set;
  if (!round.may_use(type == Type::list ? "BLPOP" : "BZPOPMIN")) return;
  generator.focus(bit_of(type), 2);
  const TypedKey key{type, 0};
  const auto waiters = random.between(1, 2);
  const bool times_out = random.percent(8);
  for (std::uint32_t i = 0; i < waiters; ++i) {
    const auto pop = blocking_pop(round, type, generator.name(key), generator.name({type, 1}),
                                  times_out ? "0.01" : wait_seconds);
    round.pipeline(other_client + i, {pop}).detached = true;
    round.pause(2);
  }
  if (times_out) return;
  if (random.percent(30)) round.send(watcher, {{"WATCH", generator.name({type, random.below(2)})}});
  round.send(watcher, atomic_push(round, key));
  round.send(watcher, watch_probe(round));
  if (round.may_use("EXISTS")) round.send(watcher, {{"EXISTS", generator.name(key)}});
  // Enough for every waiter, so that none waits for its timeout.
  for (std::uint32_t i = 0; i < waiters; ++i) round.send(watcher, {generator.change(key)});
  for (std::uint32_t i = 0; i < waiters; ++i) round.send(other_client + i, {control().ping});
}

// Nothing else feeds the waiter, so it times out unless this one write wakes it.
void woken_pop(RoundBuilder& round) {
  auto& generator = round.generator();
  const auto type = round.random().percent(55) ? Type::list : Type::sorted_set;
  if (!round.may_use(type == Type::list ? "BLPOP" : "BZPOPMIN")) return;
  generator.focus(bit_of(type), 3);
  const TypedKey key{type, 0};
  const auto pop = blocking_pop(round, type, generator.name(key), generator.name({type, 1}), wait_seconds);
  round.pipeline(other_client, {pop}).detached = true;
  round.pause(2);
  const bool swaps = round.settings().capabilities.exclusive &&
                     round.settings().capabilities.has_databases() && round.may_use("SWAPDB") &&
                     round.random().percent(15);
  if (swaps) {
    round.note_second_database();
    const auto swap = round.random().one_of<Command>({{"SWAPDB", "0", "1"}, {"SWAPDB", "1", "0"}});
    round.pipeline(watcher, {control().select_second, generator.change(key), control().select_first, swap});
  } else {
    round.pipeline(watcher, fill_absent_key(round, key, {type, 2}));
  }
  round.send(other_client,
             {round.may_use("EXISTS") ? Command{"EXISTS", generator.name(key)} : control().ping});
}

}  // namespace redlin::workload
