// Scripted orders about what commands, transactions and scripts do, and when others see it.
#include "histories/workload/test_patterns.h"
#include "protocol/text.h"

namespace redlin::workload {
namespace {

Commands reads_of(Round& round, const std::vector<Key>& keys) {
  Commands reads;
  for (const auto key : keys) reads.push_back(round.composer().read(key));
  return reads;
}

// Readers on this connection and on another, before and after, show stale, early and reordered effects.
void send_between_reads(Round& round, Commands commands) {
  auto& dice = round.dice();
  const auto reads = reads_of(round, round.composer().keys_in_focus());
  if (dice.percent(50)) round.send(watcher, {reads.rbegin(), reads.rend()});
  const bool reads_own_writes = dice.percent(60);
  if (reads_own_writes) extend(commands, reads);
  round.send(rival, std::move(commands));
  if (!reads_own_writes || dice.percent(40)) round.send(watcher, reads);
}

Command with_script(const Command& eval, std::string_view name, std::string_view script) {
  std::vector<std::string_view> args(eval.args().begin(), eval.args().end());
  args[0] = name;
  args[1] = script;
  return Command(Args(args));
}

Command call_function(Round& round, std::string_view function, const Command& command) {
  const auto eval = Relay{.commands = {command}}.command();
  return with_script(eval, round.dice().percent(30) && round.may_use("FCALL_RO") ? "FCALL_RO" : "FCALL",
                     function);
}

const Form& some_script(Round& round) {
  const auto& form = round.form({.with = Form::script, .without = 0, .any_type = true, .evenly = true});
  round.focus_on(form);
  round.reset_keys(70);
  return form;
}

}  // namespace

Command relay(Round& round, Command command) {
  using enum Relay::Kind;
  auto& dice = round.dice();
  // A cluster routes a script by its declared keys.
  const bool must_declare = round.menu().capabilities.cluster || !round.may_use("Lua undeclared keys");
  return Relay{.kind = dice.one_of({call, call, pcall, then_fail}),
               .commands = {std::move(command)},
               .declares_keys = dice.percent(70) || must_declare,
               .name = dice.percent(10) && round.may_use("EVAL_RO") ? "EVAL_RO" : "EVAL"}
      .command();
}

Commands deliver(Round& round, const Form& form, const Command& command) {
  const auto roll = round.dice().below(100);
  if (roll < 4) return {control().multi, command, control().discard};
  if (roll < 18 || form.has(Form::blocks)) return transaction({command});
  if (roll < 32 && !form.has(unfit_for_relay) && round.may_use("EVAL")) return {relay(round, command)};
  return {command};
}

void maybe_mistype(Round& round) {
  const auto& keys = round.composer().named_keys();
  if (!keys.empty() && round.dice().percent(15))
    round.burst(rival, round.composer().mistype(round.dice().pick(keys)));
}

void command_between_reads(Round& round) {
  const auto& form =
      round.form({.with = Form::writes, .without = Form::exclusive, .any_type = true, .evenly = true});
  round.focus_on(form);
  round.reset_keys(60, &form);
  const auto command = round.composer().compose(form);
  maybe_mistype(round);
  send_between_reads(round, deliver(round, form, command));
}

void command_on_wrong_type(Round& round) {
  auto& composer = round.composer();
  const auto& form = round.form({.any_type = true, .needs_key = true, .evenly = true});
  round.focus_on(form);
  round.reset_keys(70);
  const auto command = composer.compose(form);
  const Key key = round.dice().pick(composer.named_keys());
  auto commands = composer.mistype(key);
  extend(commands, deliver(round, form, command));
  commands.push_back(composer.read(key));
  round.burst(rival, std::move(commands));
}

void commands_in_turn(Round& round) {
  auto& dice = round.dice();
  round.focus_on(round.form({.any_type = true, .needs_key = true, .evenly = true}));
  round.reset_keys(80);
  for (auto turns = dice.between(2, 5); turns > 0; --turns) {
    Commands commands;
    for (auto count = dice.between(2, 8); count > 0; --count)
      commands.push_back(round.command({.evenly = dice.percent(60)}));
    if (dice.percent(30)) commands = transaction(std::move(commands));
    round.send(dice.below(3), std::move(commands));
  }
}

void transaction_with_errors(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  round.focus_on(round.form({.any_type = true, .needs_key = true}));
  round.reset_keys(70);
  Commands body;
  const auto length = dice.between(2, round.swarm().transaction_length_max + 1);
  const auto faulty = dice.below(length);
  for (std::uint32_t i = 0; i < length; ++i) {
    const auto roll = i == faulty ? dice.below(10) : 10 + dice.below(3);
    if (roll < 4) {
      extend(body, round.failing());
    } else if (roll < 7) {
      body.push_back(round.malformed());
    } else if (roll < 8) {
      body.push_back(dice.percent(50) ? control().multi
                                      : Command{"WATCH", composer.name(composer.some_key())});
    } else if (roll < 9 && round.may_use("EVAL")) {
      body.push_back(
          relay(round, dice.percent(50) ? round.malformed() : composer.change(composer.some_key())));
    } else if (roll < 11) {
      body.push_back(composer.change(composer.some_key()));
    } else {
      body.push_back(round.command({.without = Form::exclusive | Form::databases}));
    }
  }
  auto commands = transaction(std::move(body));
  // An error must not carry over into the connection's next transaction.
  if (dice.percent(15)) commands.back() = control().discard;
  if (dice.percent(40)) extend(commands, test_of_watch(round));
  send_between_reads(round, std::move(commands));
}

void script_between_reads(Round& round) {
  auto& dice = round.dice();
  const auto& form = some_script(round);
  auto script = round.composer().compose(form);
  if (dice.percent(25)) {
    // The checker cannot follow a script that writes after a PUBLISH.
    const Wanted fit{.without = Wanted().without | unfit_for_relay, .needs_key = true};
    script = Relay{.kind = Relay::Kind::pair, .commands = {round.command(fit), round.command(fit)}}.command();
  } else if (dice.percent(5) && round.may_use("EVAL_RO") && form.has(Form::script)) {
    script = with_script(script, "EVAL_RO", script[1]);
  }
  send_between_reads(
      round, dice.percent(25) ? transaction({round.command(), script, round.command()}) : Commands{script});
}

// Other rounds may fill the cache at any moment, so a script is named by its SHA1 only once it is cached.
void script_cache(Round& round) {
  auto& dice = round.dice();
  const auto& form = some_script(round);
  if (!form.has(Form::script) || !round.may_use("EVALSHA")) return;
  auto eval = round.composer().compose(form);
  // To cache a script is no write.
  if (dice.percent(30)) round.send(watcher, {{"WATCH", eval[3]}});
  if (round.may_use("SCRIPT LOAD") && dice.percent(50)) {
    round.send(rival, {{"SCRIPT", "LOAD", eval[1]}});
  } else {
    round.send(rival, {eval});
  }
  const auto sha1 = dice.percent(85) ? sha1_hex(eval[1]) : std::string(scripts::unknown_sha1);
  const bool read_only = dice.percent(20) && round.may_use("EVALSHA_RO");
  Commands commands = {with_script(eval, read_only ? "EVALSHA_RO" : "EVALSHA", sha1)};
  if (dice.percent(30) && round.may_use("SCRIPT EXISTS")) commands.push_back({"SCRIPT", "EXISTS", sha1});
  if (dice.percent(30)) commands = transaction(std::move(commands));
  round.send(watcher, {{"WATCH", eval[3]}});
  round.send(dice.below(3), std::move(commands));
  round.send(watcher, test_of_watch(round));
}

void flushed_script_cache(Round& round) {
  auto& dice = round.dice();
  if (!round.may_use("EVAL") || !round.may_use("SCRIPT FLUSH") || !round.may_use("EVALSHA")) return;
  const auto key = round.composer().name(round.composer().some_key());
  const auto sha1 = sha1_hex(scripts::never_loaded);
  const Command flush{"SCRIPT", "FLUSH"};
  round.send(watcher, {flush});
  for (auto turns = dice.between(4, 8); turns > 0; --turns) {
    const auto roll = dice.below(10);
    Commands commands = {{"EVALSHA", sha1, "1", key}};
    if (roll < 3) commands = {{"EVAL", scripts::never_loaded, "1", key}};
    if (roll == 3) commands = {flush};
    if (roll == 4 && round.may_use("SCRIPT EXISTS")) commands = {{"SCRIPT", "EXISTS", sha1}};
    if (dice.percent(15)) commands = transaction(std::move(commands));
    round.send(dice.below(3), std::move(commands));
  }
}

void function_library(Round& round) {
  auto& dice = round.dice();
  if (!round.may_use("FUNCTION LOAD") || !round.may_use("FCALL")) return;
  auto& composer = round.composer();
  round.focus_on(round.form({.any_type = true, .needs_key = true}));
  round.reset_keys(70);
  round.send(rival, {{"FUNCTION", "LOAD", scripts::library}});
  round.send(watcher, {{"WATCH", composer.name(composer.some_key())}});
  for (auto turns = dice.between(2, 6); turns > 0; --turns) {
    const auto roll = dice.below(20);
    const auto function = dice.one_of<std::string_view>({"relay", "relay", "relay_ro", "fail", "nosuch"});
    Commands commands = {
        call_function(round, function, round.command({.without = Wanted().without | unfit_for_relay}))};
    if (roll == 0) commands = {{"FUNCTION", "LOAD", scripts::other_library}};
    if (roll == 1) commands = {{"FUNCTION", "LOAD", "REPLACE", scripts::other_library}};
    if (roll == 2 && round.may_use("FUNCTION DELETE")) commands = {{"FUNCTION", "DELETE", "redlin"}};
    if (roll == 3 && round.may_use("FUNCTION FLUSH")) commands = {{"FUNCTION", "FLUSH"}};
    if (roll == 4 && round.may_use("FUNCTION LIST")) commands = {{"FUNCTION", "LIST"}};
    if (dice.percent(20)) commands = transaction(std::move(commands));
    round.send(dice.between(1, 2), std::move(commands));
  }
  round.send(watcher, test_of_watch(round));
}

}  // namespace redlin::workload
