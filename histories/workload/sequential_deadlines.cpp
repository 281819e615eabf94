// Sequential patterns in which a deadline passes. A slow machine makes them prove less, but never fail.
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

// Field expiry gets a share of each pattern, as hashes alone would seldom be drawn.
bool is_about_fields(RoundBuilder& round) { return round.may_use("HPEXPIRE") && round.random().percent(25); }

// Every way to give a hash a field with a deadline. It may be the last, and take the key with it.
Commands write_field_with_deadline(RoundBuilder& round, TypedKey key, std::string_view delay) {
  auto& generator = round.generator();
  const auto name = generator.name(key);
  const auto field = generator.member();
  Commands commands;
  if (round.random().percent(60)) commands.push_back(generator.fill(key));
  const auto roll = round.random().below(4);
  if (roll == 0 && round.may_use("HSETEX")) {
    commands.push_back({"HSETEX", name, "PX", delay, "FIELDS", "1", field, generator.value()});
  } else {
    commands.push_back({"HSET", name, field, generator.value()});
    commands.push_back(roll == 1 && round.may_use("HGETEX")
                           ? Command{"HGETEX", name, "PX", delay, "FIELDS", "1", field}
                           : Command{"HPEXPIRE", name, delay, "FIELDS", "1", field});
  }
  extend(commands, generator.outgrow(key));
  return commands;
}

// Every way to give a key a value and a deadline.
Commands write_with_deadline(RoundBuilder& round, TypedKey key, std::uint32_t after_ms) {
  auto& generator = round.generator();
  const auto name = generator.name(key);
  const auto delay = std::to_string(after_ms);
  if (key.type == Type::hash && round.may_use("HPEXPIRE") && round.random().percent(80))
    return write_field_with_deadline(round, key, delay);
  const auto roll = key.type == Type::string ? round.random().below(7) : 0;
  if (roll == 5 && round.may_use("MSETEX")) return {{"MSETEX", "1", name, generator.value(), "PX", delay}};
  if (roll == 6 && round.may_use("INCREX")) return {{"INCREX", name, "PX", delay}};
  if (roll == 1 && round.may_use("PSETEX")) return {{"PSETEX", name, delay, generator.value()}};
  if (roll == 2 && round.may_use("GETEX")) return {generator.fill(key), {"GETEX", name, "PX", delay}};
  if (roll >= 3 && round.may_use("SET PX")) return {{"SET", name, generator.value(), "PX", delay}};
  return {generator.fill(key), {"PEXPIRE", name, delay}};
}

}  // namespace

void deadline_against_watcher(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  // Each watcher has a key of its own, so that one wait serves them all.
  constexpr std::uint32_t watchers = 3;
  auto type = random.percent(50) ? Type::string : generator.some_type(all_types);
  if (is_about_fields(round)) type = Type::hash;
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
  generator.focus(is_about_fields(round) ? bit_of(Type::hash)
                                         : bit_of(generator.some_type(all_types)) | bit_of(Type::string),
                  2);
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
  const TypedKey key{is_about_fields(round) ? Type::hash : Type::string, 0};
  generator.focus(bit_of(key.type), 1);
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

// One consumer reads two entries some time apart. Another then claims those that have been idle since before.
void claim_by_idle_time(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  generator.focus(bit_of(Type::stream), 1);
  const TypedKey key{Type::stream, 0};
  const auto name = generator.name(key);
  const auto idle = std::to_string(lifetime_ms);
  round.pipeline(watcher, generator.populate_plainly(key));
  round.pause(lifetime_ms + margin_ms);
  round.send(watcher,
             {{"XREADGROUP", "GROUP", "g1", "ann", "STREAMS", name, random.percent(80) ? ">" : "1-0"}});
  for (auto count = random.between(1, 3); count > 0; --count) {
    const auto claim =
        random.one_of<Command>({{"XCLAIM", name, "g1", "bob", idle, "1-0", "2-1"},
                                {"XCLAIM", name, "g1", "bob", idle, "2-0", "3-0", "JUSTID"},
                                {"XAUTOCLAIM", name, "g1", "bob", idle, "0"},
                                {"XPENDING", name, "g1", "IDLE", idle, "-", "+", "9"},
                                {"XREADGROUP", "GROUP", "g1", "bob", "CLAIM", idle, "STREAMS", name, ">"}});
    round.send(other_client, random.percent(30) ? transaction({claim}) : Commands{claim});
  }
}

}  // namespace redlin::workload
