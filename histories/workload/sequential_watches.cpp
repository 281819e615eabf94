// Sequential patterns about WATCH and the state of a connection.
#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

Command watch(RoundBuilder& round, TypedKey key) { return {"WATCH", round.generator().name(key)}; }

void focus_on_any_type(RoundBuilder& round) {
  auto& generator = round.generator();
  generator.focus(bit_of(round.random().percent(60) ? Type::string : generator.some_type(all_types)), 2);
  round.reset_keys(70);
}

// Sends something that must not end the watch.
void send_unrelated(RoundBuilder& round, TypedKey key) {
  auto& generator = round.generator();
  const TypedKey other{key.type, key.number + 1};
  const auto& is = control();
  switch (round.random().below(9)) {
    case 0:
      return round.send(watcher, {watch(round, key)});
    case 1:
      return round.send(watcher, {watch(round, other)});
    case 2:
      return round.send(watcher, {round.random().percent(50) ? is.exec : is.discard});
    case 3:
      return round.send(watcher, {round.malformed()});
    case 4:
      return round.send(watcher, round.failing());
    case 5:
      return round.send(watcher, {generator.read(key)});
    case 6:
      return round.send(other_client, {watch(round, key), is.unwatch});
    case 7:
      return round.send(other_client,
                        {watch(round, key), is.multi, round.random().percent(70) ? is.exec : is.discard});
    default:
      return round.send(other_client, transaction({generator.change(other)}));
  }
}

// Every way to end a watch.
Commands end_of_watch(RoundBuilder& round) {
  const auto& is = control();
  switch (round.random().below(8)) {
    case 0:
      return {is.unwatch};
    case 1:
      return {is.multi, is.discard};
    case 2:
      return {is.multi, round.malformed(), is.exec};
    case 3:
      return {is.multi, is.exec};
    case 4:
      return {is.multi, is.unwatch, is.exec};
    case 5:
      return round.may_use("RESET") ? Commands{is.reset} : Commands{is.multi, is.ping, is.discard};
    default:
      return watch_probe(round);
  }
}

Commands stray_command(RoundBuilder& round) {
  const auto& is = control();
  auto& generator = round.generator();
  const auto roll = round.random().below(100);
  if (roll < 18) return {is.multi};
  if (roll < 36) return {is.exec};
  if (roll < 42) return {is.discard};
  if (roll < 46) return {is.unwatch};
  if (roll < 58) return {watch(round, generator.some_key())};
  if (roll < 60)
    return {{"WATCH", generator.name(generator.some_key()), generator.name(generator.some_key())}};
  if (roll < 62) return {round.may_use("RESET") ? is.reset : is.ping};
  if (roll < 67) return {round.malformed()};
  if (roll < 68) return {{"EXEC", "now"}};
  if (roll < 69 && round.may_use("SCRIPT LOAD")) return {{"SCRIPT", "NOSUCH"}};
  if (roll < 72) return round.failing();
  if (roll < 88) return {generator.change(generator.some_key())};
  return {generator.read(generator.some_key())};
}

}  // namespace

Commands watch_probe(RoundBuilder& round) {
  auto& generator = round.generator();
  switch (round.random().below(4)) {
    case 0:
      return transaction({});
    case 1:
      return transaction({generator.read(generator.some_key())});
    default:
      // The watched keys need not be the ones that the transaction writes.
      return transaction({generator.change({Type::string, 3})});
  }
}

void command_against_watcher(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  // A write of several keys has the most outcomes.
  const auto roll = random.below(100);
  const Form::Traits with = (roll < 70 ? Form::writes : 0) | (roll < 15 ? Form::several_keys : 0);
  const auto& form = round.form({.with = with, .without = Form::exclusive, .any_type = true, .evenly = true});
  round.focus_on(form);
  round.reset_keys(70, &form);
  const auto command = generator.generate(form);
  const auto key = generator.named_keys().empty() || random.percent(5) ? generator.some_key()
                                                                       : random.pick(generator.named_keys());
  maybe_give_wrong_type(round);
  // With no source, a STORE form removes its destination.
  if (generator.named_keys().size() > 1 && random.percent(25)) {
    auto others = generator.keys_in_focus();
    std::erase(others, key);
    if (!others.empty()) round.send(other_client, {generator.remove(others)});
  }
  // Done twice, a write leaves the same value or has nothing left to do.
  if (random.percent(30)) round.send(other_client, wrap_at_random(round, form, command));
  if (form.has(Form::databases) && random.percent(50)) {
    round.send(watcher, {control().select_second, watch(round, key), control().select_first});
  } else {
    round.send(watcher, {watch(round, key)});
  }

  auto wrapped = wrap_at_random(round, form, command);
  auto test = watch_probe(round);
  if (random.percent(20)) {
    round.send(watcher, std::move(wrapped));
  } else {
    if (random.percent(25)) {
      round.send(watcher, {test.front()});
      test.erase(test.begin());
    }
    round.send(other_client, std::move(wrapped));
  }
  test.push_back(generator.read(key));
  round.send(watcher, std::move(test));
}

void life_of_a_watch(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  focus_on_any_type(round);
  const auto key = generator.some_key();
  const auto maybe_write = [&](std::uint32_t percent) {
    if (!random.percent(percent)) return;
    const auto client = random.percent(80) ? other_client : watcher;
    // The second puts back what was there, or what was not.
    round.send(client, random.percent(80) ? Commands{generator.change(key)}
                                          : Commands{generator.change(key), generator.remove({key})});
  };
  round.send(watcher, {watch(round, key)});
  maybe_write(30);
  for (auto count = random.below(3); count > 0; --count) send_unrelated(round, key);
  maybe_write(40);
  round.send(watcher, end_of_watch(round));
  if (random.percent(30)) round.send(watcher, {watch(round, generator.some_key())});
  maybe_write(60);
  round.send(watcher, watch_probe(round));
}

void stray_control_commands(RoundBuilder& round) {
  auto& random = round.random();
  focus_on_any_type(round);
  const auto clients = random.between(1, 3);
  for (auto turns = random.between(4, 10); turns > 0; --turns) {
    Commands commands;
    for (auto count = random.between(1, 3); count > 0; --count) extend(commands, stray_command(round));
    round.send(random.below(clients), std::move(commands));
  }
  for (std::uint32_t client = 0; client < clients; ++client)
    round.send(client, {control().exec, control().unwatch});
}

void two_databases(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  const auto& is = control();
  focus_on_any_type(round);
  round.note_second_database();
  const auto key = generator.some_key();
  const auto select = [&] { return random.percent(60) ? is.select_second : is.select_first; };
  for (auto turns = random.between(4, 8); turns > 0; --turns) {
    const auto client = random.below(2);
    const auto roll = random.below(10);
    if (roll < 2) {
      round.send(client, {select(), watch(round, key), select()});
    } else if (roll < 4) {
      round.send(client, {select(), generator.change(key)});
    } else if (roll < 5) {
      round.send(client,
                 {is.multi, select(), generator.change(key), random.percent(70) ? is.exec : is.discard});
    } else if (roll < 7 && round.may_use("EVAL")) {
      round.send(client, {PassThroughScript{.kind = PassThroughScript::Kind::pair,
                                            .commands = {select(), generator.change(key)}}
                              .command()});
    } else if (roll < 8) {
      round.send(client,
                 {round.command({.with = Form::databases, .without = Form::exclusive, .evenly = true})});
    } else if (roll < 9 && random.percent(30)) {
      round.send(client, {round.may_use("RESET") && random.percent(60) ? is.reset : Command{"SELECT", "-1"}});
    } else {
      round.send(client, watch_probe(round));
    }
    round.send(client, {generator.read(key)});
  }
  for (const auto client : {watcher, other_client}) round.send(client, {is.multi, is.exec, is.select_first});
}

void whole_database_command(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  const auto& is = control();
  focus_on_any_type(round);
  const auto key = generator.some_key();
  if (round.settings().capabilities.has_databases() && random.percent(50)) {
    round.note_second_database();
    round.send(other_client, {is.select_second, generator.fill(generator.some_key()), is.select_first});
  }
  const auto& form = round.form(
      {.with = static_cast<Form::Traits>(Form::exclusive | (random.percent(50) ? Form::writes : 0)),
       .without = 0,
       .evenly = true});
  const auto command = generator.generate(form);
  round.send(watcher, {watch(round, key)});
  if (random.percent(25)) {
    round.send(other_client,
               transaction({generator.change(generator.some_key()), command, generator.read(key)}));
  } else {
    round.send(other_client, wrap_at_random(round, form, command));
  }
  round.send(watcher, watch_probe(round));
  round.send(watcher, {generator.read(key)});
}

}  // namespace redlin::workload
