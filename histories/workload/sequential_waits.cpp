// Sequential patterns in which a client is blocked. A slow machine makes them prove less, but never fail.
#include <optional>
#include <string>

#include <fmt/core.h>

#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

// Ample for a push to arrive, yet each run that loses a wake-up takes this long.
constexpr std::uint32_t wait_ms = 100;

// A type that the target can block on, if the one that is drawn is such.
std::optional<Type> type_to_wait_for(RoundBuilder& round) {
  using enum Type;
  auto type = round.random().one_of({list, list, list, sorted_set, sorted_set, stream, stream});
  if (round.swarm().types == bit_of(stream)) type = stream;
  if (type == stream && (round.swarm().types & bit_of(stream)) == 0) type = list;
  const bool can_wait = round.may_use(type == list ? "BLPOP" : type == stream ? "XREAD" : "BZPOPMIN");
  return can_wait ? std::optional(type) : std::nullopt;
}

// Lets a reader of these keys be one of a group, which takes entries as a pop does.
void create_groups(RoundBuilder& round) {
  Commands commands;
  for (const TypedKey key : round.generator().keys_in_focus()) {
    if (key.type == Type::stream)
      commands.push_back({"XGROUP", "CREATE", round.generator().name(key), "g1", "$", "MKSTREAM"});
  }
  round.send(watcher, std::move(commands));
}

Command blocking_read(RoundBuilder& round, bool in_group, std::string_view first, std::string_view second,
                      std::uint32_t timeout_ms) {
  auto& random = round.random();
  const std::string timeout = std::to_string(timeout_ms);
  std::vector<std::string_view> words = {"XREAD"};
  if (in_group) words = {"XREADGROUP", "GROUP", "g1", random.one_of<std::string_view>({"ann", "bob"})};
  if (random.percent(50)) words.insert(words.end(), {"COUNT", "1"});
  if (in_group && random.percent(35)) words.emplace_back("NOACK");
  words.insert(words.end(), {"BLOCK", timeout, "STREAMS"});
  const std::string_view id = in_group ? ">" : random.one_of<std::string_view>({"0", "$"});
  if (random.percent(30)) {
    words.insert(words.end(), {second, first, id, id});
  } else {
    words.insert(words.end(), {first, id});
  }
  return Command(Args(words));
}

// Waits for the first key of the type, and perhaps for the second too.
Command blocking_pop(RoundBuilder& round, Type type, std::uint32_t timeout_ms, bool in_group = true) {
  const auto first = round.generator().name({type, 0});
  const auto second = round.generator().name({type, 1});
  if (type == Type::stream) return blocking_read(round, in_group, first, second, timeout_ms);
  const std::string timeout = fmt::format("{}", timeout_ms / 1000.0);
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
  } else if (key.type == Type::sorted_set) {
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
  switch (round.random().below(key.type == Type::stream ? 10 : 6)) {
    case 0:
      return steps;
    case 1:
      steps.push_back(generator.remove({key}));
      break;
    case 2:
      steps.push_back(generator.change(other));
      break;
    case 3:
    case 4:
    case 5:
      steps.push_back(generator.read(key));
      break;
    case 6:
      // Such as a trim, or the end of the reader's group.
      steps.push_back(round.command({.with = Form::writes,
                                     .without = Wanted().without | Form::free_reply,
                                     .needs_key = true,
                                     .evenly = true}));
      break;
    default:
      steps.push_back(generator.change(key));
  }
  if (round.random().percent(35) && round.may_use("EVAL"))
    return {PassThroughScript{.kind = PassThroughScript::Kind::pair, .commands = steps}.command()};
  return transaction(std::move(steps));
}

}  // namespace

void blocked_pop(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  const auto drawn = type_to_wait_for(round);
  if (!drawn) return;
  const Type type = *drawn;
  generator.focus(bit_of(type), 2);
  create_groups(round);
  const TypedKey key{type, 0};
  const auto waiters = random.between(1, 2);
  const bool times_out = random.percent(8);
  for (std::uint32_t i = 0; i < waiters; ++i) {
    const auto pop = blocking_pop(round, type, times_out ? 10 : wait_ms, random.percent(70));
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
  const auto drawn = type_to_wait_for(round);
  if (!drawn) return;
  const Type type = *drawn;
  generator.focus(bit_of(type), 3);
  const TypedKey key{type, 0};
  const auto pop = blocking_pop(round, type, wait_ms, false);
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

// One element for two waiters. If the older is passed over, its timeout proves that it had come first.
// Readers of a stream that are in no group must both get it.
void waiters_in_turn(RoundBuilder& round) {
  const auto type = type_to_wait_for(round);
  if (!type) return;
  round.generator().focus(bit_of(*type), 2);
  create_groups(round);
  const bool in_group = round.random().percent(60);
  for (const std::uint32_t client : {other_client, other_client + 1}) {
    round.pipeline(client, {blocking_pop(round, *type, 40, in_group)}).detached = true;
    round.pause(client == other_client ? 12 : 2);
  }
  round.send(watcher, {round.generator().change({*type, 0})});
  for (const std::uint32_t client : {other_client, other_client + 1}) round.send(client, {control().ping});
}

// A waiting consumer must be told when its group is gone, and must go on waiting while it is not.
void reader_loses_its_group(RoundBuilder& round) {
  auto& generator = round.generator();
  generator.focus(bit_of(Type::stream), 2);
  create_groups(round);
  const auto key = generator.name({Type::stream, 0});
  const auto other = generator.name({Type::stream, 1});
  round.pipeline(other_client, {blocking_pop(round, Type::stream, 40)}).detached = true;
  round.pause(2);
  const auto write = round.random().one_of<Command>({{"DEL", key},
                                                     {"SET", key, "1"},
                                                     {"XGROUP", "DESTROY", key, "g1"},
                                                     {"XGROUP", "DELCONSUMER", key, "g1", "ann"},
                                                     {"RENAME", key, other},
                                                     {"RENAME", other, key}});
  round.send(watcher, round.random().percent(25) ? transaction({write, {"TYPE", key}}) : Commands{write});
  round.send(other_client, {control().ping});
}

// A client that leaves while it is blocked must take nothing that comes later.
void departed_waiter(RoundBuilder& round) {
  const auto type = type_to_wait_for(round);
  if (!type) return;
  round.generator().focus(bit_of(*type), 2);
  create_groups(round);
  round.pipeline(other_client, {blocking_pop(round, *type, wait_ms)}).cut = Cut::before_reply;
  round.send(watcher, atomic_push(round, {*type, 0}));
}

}  // namespace redlin::workload
