// Sequential patterns about what commands, transactions and scripts do, and when others see it.
#include "histories/workload/test_patterns.h"
#include "protocol/text.h"

namespace redlin::workload {
namespace {

Commands reads_of(RoundBuilder& round, const std::vector<TypedKey>& keys) {
  Commands reads;
  for (const auto key : keys) extend(reads, round.generator().inspect(key));
  return reads;
}

// Readers on this connection and on another, before and after, show stale, early and reordered effects.
void send_between_reads(RoundBuilder& round, Commands commands) {
  auto& random = round.random();
  const auto reads = reads_of(round, round.generator().keys_in_focus());
  if (random.percent(50)) round.send(watcher, {reads.rbegin(), reads.rend()});
  const bool reads_own_writes = random.percent(60);
  if (reads_own_writes) extend(commands, reads);
  round.send(other_client, std::move(commands));
  if (!reads_own_writes || random.percent(40)) round.send(watcher, reads);
}

Command with_script(const Command& eval, std::string_view name, std::string_view script) {
  std::vector<std::string_view> args(eval.args().begin(), eval.args().end());
  args[0] = name;
  args[1] = script;
  return Command(Args(args));
}

Command call_function(RoundBuilder& round, std::string_view function, const Command& command) {
  const auto eval = PassThroughScript{.commands = {command}}.command();
  return with_script(eval, round.random().percent(30) && round.may_use("FCALL_RO") ? "FCALL_RO" : "FCALL",
                     function);
}

const Form& some_script(RoundBuilder& round) {
  const auto& form = round.form({.with = Form::script, .without = 0, .any_type = true, .evenly = true});
  round.focus_on(form);
  round.reset_keys(70);
  return form;
}

}  // namespace

Command pass_through(RoundBuilder& round, Command command) {
  using enum PassThroughScript::Kind;
  auto& random = round.random();
  // A cluster routes a script by its declared keys.
  const bool must_declare =
      round.settings().capabilities.cluster || !round.may_use(features::undeclared_keys);
  return PassThroughScript{.kind = random.one_of({call, call, pcall, then_fail,
                                                  round.may_use(features::lua_resp3) ? resp3 : call}),
                           .commands = {std::move(command)},
                           .declares_keys = random.percent(70) || must_declare,
                           .name = random.percent(10) && round.may_use("EVAL_RO") ? "EVAL_RO" : "EVAL"}
      .command();
}

Commands wrap_at_random(RoundBuilder& round, const Form& form, const Command& command) {
  const auto roll = round.random().below(100);
  if (roll < 4) return {control().multi, command, control().discard};
  if (roll < 18 || form.has(Form::blocks)) return transaction({command});
  if (roll < 32 && !form.has(unfit_for_pass_through) && round.may_use("EVAL"))
    return {pass_through(round, command)};
  return {command};
}

void maybe_give_wrong_type(RoundBuilder& round) {
  const auto& keys = round.generator().named_keys();
  if (!keys.empty() && round.random().percent(15))
    round.pipeline(other_client, round.generator().give_wrong_type(round.random().pick(keys)));
}

void command_between_reads(RoundBuilder& round) {
  const auto& form =
      round.form({.with = Form::writes, .without = Form::exclusive, .any_type = true, .evenly = true});
  round.focus_on(form);
  round.reset_keys(60, &form);
  const auto command = round.generator().generate(form);
  maybe_give_wrong_type(round);
  send_between_reads(round, wrap_at_random(round, form, command));
}

void command_on_wrong_type(RoundBuilder& round) {
  auto& generator = round.generator();
  const auto& form = round.form({.any_type = true, .needs_key = true, .evenly = true});
  round.focus_on(form);
  round.reset_keys(70);
  const auto command = generator.generate(form);
  const TypedKey key = round.random().pick(generator.named_keys());
  auto commands = generator.give_wrong_type(key);
  extend(commands, wrap_at_random(round, form, command));
  commands.push_back(generator.read(key));
  round.pipeline(other_client, std::move(commands));
}

void commands_in_turn(RoundBuilder& round) {
  auto& random = round.random();
  round.focus_on(round.form({.any_type = true, .needs_key = true, .evenly = true}));
  round.reset_keys(80);
  for (auto turns = random.between(2, 5); turns > 0; --turns) {
    Commands commands;
    for (auto count = random.between(2, 8); count > 0; --count)
      commands.push_back(round.command({.evenly = random.percent(60)}));
    if (random.percent(30)) commands = transaction(std::move(commands));
    round.send(random.below(3), std::move(commands));
  }
}

void transaction_with_errors(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  round.focus_on(round.form({.any_type = true, .needs_key = true}));
  round.reset_keys(70);
  Commands body;
  const auto length = random.between(2, round.swarm().transaction_length_max + 1);
  const auto faulty = random.below(length);
  for (std::uint32_t i = 0; i < length; ++i) {
    const auto roll = i == faulty ? random.below(10) : 10 + random.below(3);
    if (roll < 4) {
      extend(body, round.failing());
    } else if (roll < 7) {
      body.push_back(round.malformed());
    } else if (roll < 8) {
      body.push_back(random.percent(50) ? control().multi
                                        : Command{"WATCH", generator.name(generator.some_key())});
    } else if (roll < 9 && round.may_use("EVAL")) {
      body.push_back(pass_through(
          round, random.percent(50) ? round.malformed() : generator.change(generator.some_key())));
    } else if (roll < 11) {
      body.push_back(generator.change(generator.some_key()));
    } else {
      body.push_back(round.command({.without = Form::exclusive | Form::databases}));
    }
  }
  auto commands = transaction(std::move(body));
  // An error must not carry over into the connection's next transaction.
  if (random.percent(15)) commands.back() = control().discard;
  if (random.percent(40)) extend(commands, watch_probe(round));
  send_between_reads(round, std::move(commands));
}

// It must be queued like any other command, and leave the transaction and its watch as they were.
void side_command_in_transaction(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  generator.focus(bit_of(generator.some_type(all_types)), 2);
  round.reset_keys(60);
  const auto side_command = [&]() -> Command {
    const auto roll = random.below(20);
    if (roll < 2) return random.percent(50) ? control().hello_3 : control().hello_2;
    if (roll < 4) return {"TIME"};
    if (roll == 4) return {"SCRIPT", "LOAD", scripts::get_both};
    if (roll == 5) return {"SCRIPT", "EXISTS", scripts::unknown_sha1};
    return round.command({.with = Form::side, .evenly = true});
  };
  const TypedKey key = generator.some_key();
  if (random.percent(50)) round.send(watcher, {{"WATCH", generator.name(key)}, side_command()});
  if (random.percent(25))
    round.send(other_client, {random.percent(50) ? side_command() : generator.change(key)});
  Commands commands = transaction({generator.change(key), side_command(), generator.read(key)});
  if (random.percent(20)) commands.back() = control().discard;
  if (random.percent(10)) commands.insert(commands.end() - 1, round.malformed());
  extend(commands, {side_command(), generator.read(key)});
  round.send(watcher, std::move(commands));
}

void script_between_reads(RoundBuilder& round) {
  auto& random = round.random();
  const auto& form = some_script(round);
  auto script = round.generator().generate(form);
  if (random.percent(25)) {
    const Wanted fit{.without = Wanted().without | unfit_for_pass_through, .needs_key = true};
    script = PassThroughScript{.kind = PassThroughScript::Kind::pair,
                               .commands = {round.command(fit), round.command(fit)}}
                 .command();
  } else if (random.percent(5) && round.may_use("EVAL_RO") && form.has(Form::script)) {
    script = with_script(script, "EVAL_RO", script[1]);
  }
  send_between_reads(
      round, random.percent(25) ? transaction({round.command(), script, round.command()}) : Commands{script});
}

// Other rounds may fill the cache at any moment, so a script is named by its SHA1 only once it is cached.
void script_cache(RoundBuilder& round) {
  auto& random = round.random();
  const auto& form = some_script(round);
  if (!form.has(Form::script) || !round.may_use("EVALSHA")) return;
  auto eval = round.generator().generate(form);
  // To cache a script is no write.
  if (random.percent(30)) round.send(watcher, {{"WATCH", eval[3]}});
  if (round.may_use("SCRIPT LOAD") && random.percent(50)) {
    round.send(other_client, {{"SCRIPT", "LOAD", eval[1]}});
  } else {
    round.send(other_client, {eval});
  }
  const auto sha1 = random.percent(85) ? sha1_hex(eval[1]) : std::string(scripts::unknown_sha1);
  const bool read_only = random.percent(20) && round.may_use("EVALSHA_RO");
  Commands commands = {with_script(eval, read_only ? "EVALSHA_RO" : "EVALSHA", sha1)};
  if (random.percent(30) && round.may_use("SCRIPT EXISTS")) commands.push_back({"SCRIPT", "EXISTS", sha1});
  if (random.percent(30)) commands = transaction(std::move(commands));
  round.send(watcher, {{"WATCH", eval[3]}});
  round.send(random.below(3), std::move(commands));
  round.send(watcher, watch_probe(round));
}

void flushed_script_cache(RoundBuilder& round) {
  auto& random = round.random();
  if (!round.may_use("EVAL") || !round.may_use("SCRIPT FLUSH") || !round.may_use("EVALSHA")) return;
  const auto key = round.generator().name(round.generator().some_key());
  const auto sha1 = sha1_hex(scripts::never_loaded);
  const Command flush{"SCRIPT", "FLUSH"};
  round.send(watcher, {flush});
  for (auto turns = random.between(4, 8); turns > 0; --turns) {
    const auto roll = random.below(10);
    Commands commands = {{"EVALSHA", sha1, "1", key}};
    if (roll < 3) commands = {{"EVAL", scripts::never_loaded, "1", key}};
    if (roll == 3) commands = {flush};
    if (roll == 4 && round.may_use("SCRIPT EXISTS")) commands = {{"SCRIPT", "EXISTS", sha1}};
    if (random.percent(15)) commands = transaction(std::move(commands));
    round.send(random.below(3), std::move(commands));
  }
}

void function_library(RoundBuilder& round) {
  auto& random = round.random();
  if (!round.may_use("FUNCTION LOAD") || !round.may_use("FCALL")) return;
  auto& generator = round.generator();
  round.focus_on(round.form({.any_type = true, .needs_key = true}));
  round.reset_keys(70);
  round.send(other_client, {{"FUNCTION", "LOAD", scripts::library}});
  round.send(watcher, {{"WATCH", generator.name(generator.some_key())}});
  for (auto turns = random.between(2, 6); turns > 0; --turns) {
    const auto roll = random.below(20);
    const auto function = random.one_of<std::string_view>({"relay", "relay", "relay_ro", "fail", "nosuch"});
    Commands commands = {call_function(
        round, function, round.command({.without = Wanted().without | unfit_for_pass_through}))};
    if (roll == 0) commands = {{"FUNCTION", "LOAD", scripts::other_library}};
    if (roll == 1) commands = {{"FUNCTION", "LOAD", "REPLACE", scripts::other_library}};
    if (roll == 2 && round.may_use("FUNCTION DELETE")) commands = {{"FUNCTION", "DELETE", "redlin"}};
    if (roll == 3 && round.may_use("FUNCTION FLUSH")) commands = {{"FUNCTION", "FLUSH"}};
    if (roll == 4 && round.may_use("FUNCTION LIST")) commands = {{"FUNCTION", "LIST"}};
    if (random.percent(20)) commands = transaction(std::move(commands));
    round.send(random.between(1, 2), std::move(commands));
  }
  round.send(watcher, watch_probe(round));
}

}  // namespace redlin::workload
