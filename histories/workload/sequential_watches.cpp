// Scripted orders about WATCH and the state of a connection.
#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

Command watch(Round& round, Key key) { return {"WATCH", round.composer().name(key)}; }

void focus_on_any_type(Round& round) {
  auto& composer = round.composer();
  composer.focus(bit_of(round.dice().percent(60) ? Type::string : composer.some_type(all_types)), 2);
  round.reset_keys(70);
}

// Things that a watch must outlast.
void distract(Round& round, Key key) {
  auto& composer = round.composer();
  const Key other{key.type, key.number + 1};
  const auto& is = control();
  switch (round.dice().below(9)) {
    case 0:
      return round.send(watcher, {watch(round, key)});
    case 1:
      return round.send(watcher, {watch(round, other)});
    case 2:
      return round.send(watcher, {round.dice().percent(50) ? is.exec : is.discard});
    case 3:
      return round.send(watcher, {round.malformed()});
    case 4:
      return round.send(watcher, round.failing());
    case 5:
      return round.send(watcher, {composer.read(key)});
    case 6:
      return round.send(rival, {watch(round, key), is.unwatch});
    case 7:
      return round.send(rival,
                        {watch(round, key), is.multi, round.dice().percent(70) ? is.exec : is.discard});
    default:
      return round.send(rival, transaction({composer.change(other)}));
  }
}

// Every way to end a watch.
Commands end_of_watch(Round& round) {
  const auto& is = control();
  switch (round.dice().below(8)) {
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
      return test_of_watch(round);
  }
}

Commands stray_command(Round& round) {
  const auto& is = control();
  auto& composer = round.composer();
  const auto roll = round.dice().below(100);
  if (roll < 18) return {is.multi};
  if (roll < 36) return {is.exec};
  if (roll < 42) return {is.discard};
  if (roll < 46) return {is.unwatch};
  if (roll < 58) return {watch(round, composer.some_key())};
  if (roll < 60) return {{"WATCH", composer.name(composer.some_key()), composer.name(composer.some_key())}};
  if (roll < 62) return {round.may_use("RESET") ? is.reset : is.ping};
  if (roll < 67) return {round.malformed()};
  if (roll < 68) return {{"EXEC", "now"}};
  if (roll < 69 && round.may_use("SCRIPT LOAD")) return {{"SCRIPT", "NOSUCH"}};
  if (roll < 72) return round.failing();
  if (roll < 88) return {composer.change(composer.some_key())};
  return {composer.read(composer.some_key())};
}

}  // namespace

Commands test_of_watch(Round& round) {
  auto& composer = round.composer();
  switch (round.dice().below(4)) {
    case 0:
      return transaction({});
    case 1:
      return transaction({composer.read(composer.some_key())});
    default:
      // The watched keys need not be the ones that the transaction writes.
      return transaction({composer.change({Type::string, 3})});
  }
}

void command_against_watcher(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  // A write of several keys has the most outcomes.
  const auto roll = dice.below(100);
  const Form::Traits with = (roll < 70 ? Form::writes : 0) | (roll < 15 ? Form::several_keys : 0);
  const auto& form = round.form({.with = with, .without = Form::exclusive, .any_type = true, .evenly = true});
  round.focus_on(form);
  round.reset_keys(70, &form);
  const auto command = composer.compose(form);
  const auto key = composer.named_keys().empty() || dice.percent(5) ? composer.some_key()
                                                                    : dice.pick(composer.named_keys());
  maybe_mistype(round);
  // With no source, a STORE form removes its destination.
  if (composer.named_keys().size() > 1 && dice.percent(25)) {
    auto others = composer.keys_in_focus();
    std::erase(others, key);
    if (!others.empty()) round.send(rival, {composer.remove(others)});
  }
  // Done twice, a write leaves the same value or has nothing left to do.
  if (dice.percent(30)) round.send(rival, deliver(round, form, command));
  if (form.has(Form::databases) && dice.percent(50)) {
    round.send(watcher, {control().select_second, watch(round, key), control().select_first});
  } else {
    round.send(watcher, {watch(round, key)});
  }

  auto delivery = deliver(round, form, command);
  auto test = test_of_watch(round);
  if (dice.percent(20)) {
    round.send(watcher, std::move(delivery));
  } else {
    if (dice.percent(25)) {
      round.send(watcher, {test.front()});
      test.erase(test.begin());
    }
    round.send(rival, std::move(delivery));
  }
  test.push_back(composer.read(key));
  round.send(watcher, std::move(test));
}

void life_of_a_watch(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  focus_on_any_type(round);
  const auto key = composer.some_key();
  const auto maybe_write = [&](std::uint32_t percent) {
    if (!dice.percent(percent)) return;
    const auto client = dice.percent(80) ? rival : watcher;
    // The second puts back what was there, or what was not.
    round.send(client, dice.percent(80) ? Commands{composer.change(key)}
                                        : Commands{composer.change(key), composer.remove({key})});
  };
  round.send(watcher, {watch(round, key)});
  maybe_write(30);
  for (auto count = dice.below(3); count > 0; --count) distract(round, key);
  maybe_write(40);
  round.send(watcher, end_of_watch(round));
  if (dice.percent(30)) round.send(watcher, {watch(round, composer.some_key())});
  maybe_write(60);
  round.send(watcher, test_of_watch(round));
}

void stray_control_commands(Round& round) {
  auto& dice = round.dice();
  focus_on_any_type(round);
  const auto clients = dice.between(1, 3);
  for (auto turns = dice.between(4, 10); turns > 0; --turns) {
    Commands commands;
    for (auto count = dice.between(1, 3); count > 0; --count) extend(commands, stray_command(round));
    round.send(dice.below(clients), std::move(commands));
  }
  for (std::uint32_t client = 0; client < clients; ++client)
    round.send(client, {control().exec, control().unwatch});
}

void two_databases(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  const auto& is = control();
  focus_on_any_type(round);
  round.note_second_database();
  const auto key = composer.some_key();
  const auto select = [&] { return dice.percent(60) ? is.select_second : is.select_first; };
  for (auto turns = dice.between(4, 8); turns > 0; --turns) {
    const auto client = dice.below(2);
    const auto roll = dice.below(10);
    if (roll < 2) {
      round.send(client, {select(), watch(round, key), select()});
    } else if (roll < 4) {
      round.send(client, {select(), composer.change(key)});
    } else if (roll < 5) {
      round.send(client, {is.multi, select(), composer.change(key), dice.percent(70) ? is.exec : is.discard});
    } else if (roll < 7 && round.may_use("EVAL")) {
      round.send(client,
                 {Relay{.kind = Relay::Kind::pair, .commands = {select(), composer.change(key)}}.command()});
    } else if (roll < 8) {
      round.send(client,
                 {round.command({.with = Form::databases, .without = Form::exclusive, .evenly = true})});
    } else if (roll < 9 && dice.percent(30)) {
      round.send(client, {round.may_use("RESET") && dice.percent(60) ? is.reset : Command{"SELECT", "-1"}});
    } else {
      round.send(client, test_of_watch(round));
    }
    round.send(client, {composer.read(key)});
  }
  for (const auto client : {watcher, rival}) round.send(client, {is.multi, is.exec, is.select_first});
}

void whole_database_command(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  const auto& is = control();
  focus_on_any_type(round);
  const auto key = composer.some_key();
  if (round.menu().capabilities.has_databases() && dice.percent(50)) {
    round.note_second_database();
    round.send(rival, {is.select_second, composer.fill(composer.some_key()), is.select_first});
  }
  const auto& form =
      round.form({.with = static_cast<Form::Traits>(Form::exclusive | (dice.percent(50) ? Form::writes : 0)),
                  .without = 0,
                  .evenly = true});
  const auto command = composer.compose(form);
  round.send(watcher, {watch(round, key)});
  if (dice.percent(25)) {
    round.send(rival, transaction({composer.change(composer.some_key()), command, composer.read(key)}));
  } else {
    round.send(rival, deliver(round, form, command));
  }
  round.send(watcher, test_of_watch(round));
  round.send(watcher, {composer.read(key)});
}

}  // namespace redlin::workload
