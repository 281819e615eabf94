// Duels. A server runs one connection's burst back to back, so two deep bursts overlap for long enough to
// meet inside a command, which single commands almost never do.
#include <algorithm>
#include <functional>

#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

constexpr std::uint32_t duel_depth = 24;
constexpr std::uint32_t duel_bursts = 2;
// Two writers leave a different collection after many of their orders, and the checker must follow each.
constexpr std::uint32_t collection_duel_depth = 14;
constexpr std::uint32_t hidden_order_duel_depth = 6;

// One turn of a duellist's loop. It is called anew for each turn, so that written values can differ.
using Turn = std::function<Commands()>;

// The same command with the duel's two keys exchanged, which undoes a move or a rename.
Command mirrored(Round& round, const Command& command) {
  const auto keys = round.composer().keys_in_focus();
  const auto first = round.composer().name(keys[0]);
  const auto second = round.composer().name(keys.back());
  std::vector<std::string_view> args(command.args().begin(), command.args().end());
  for (auto& arg : args) {
    if (arg == first || arg == second) arg = arg == first ? second : first;
  }
  return Command(Args(args));
}

// The variants with the most keys take the most steps.
const Variant& wide_variant(Round& round, const Form& form) {
  const auto keys = [](const Variant& variant) { return std::ranges::count_if(variant, &Token::is_key); };
  const auto* widest = &round.dice().pick(form.variants);
  for (int draws = 0; draws < 3; ++draws) {
    const auto& other = round.dice().pick(form.variants);
    if (keys(other) > keys(*widest)) widest = &other;
  }
  return *widest;
}

const Form& duellist(Round& round, Wanted wanted, std::uint32_t several_keys_percent) {
  wanted.needs_key = true;
  wanted.without |= Form::deadline | Form::one_call;
  if (round.dice().percent(several_keys_percent)) wanted.with |= Form::several_keys;
  return round.form(wanted);
}

void prepare(Round& round, const Form& form) {
  if (round.dice().percent(85)) round.sharpen_values();
  // On one key every read meets the writer, and a move rotates its list.
  std::uint32_t one_key_percent = form.has(Form::several_keys) ? 0 : 60;
  if (form.has(Form::writes_several) && form.types == bit_of(Type::list)) one_key_percent = 40;
  const std::uint32_t keys = round.dice().percent(one_key_percent) ? 1 : 2;
  round.composer().focus(bit_of(round.composer().some_type(form.types)), keys);
  // With one key empty, a move has somewhere new to go.
  if (form.has(Form::writes_several) && round.dice().percent(50)) {
    round.burst(rival, {round.composer().fill(round.composer().some_key())});
  } else {
    round.reset_keys(85);
  }
}

// A writer soon has nothing left to do, unless something undoes its work between turns.
Turn writer_turn(Round& round, const Form& form) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  const auto& variant = wide_variant(round, form);
  const auto first = composer.compose_plainly(form, variant);
  const auto key = composer.named_keys().front();
  const auto roll = dice.below(10);
  const bool takes_values =
      std::ranges::any_of(variant, [](const Token& token) { return token.word == "value"; });
  if (composer.named_keys().size() > 1 && !takes_values && roll < 8) {
    return [first, back = mirrored(round, first)] { return Commands{first, back}; };
  }
  const auto again = [&composer, &form, &variant] { return composer.compose_plainly(form, variant); };
  if (takes_values && roll < 4) return [=] { return Commands{again()}; };
  if (roll < 6) return [=, &composer] { return Commands{composer.fill(key), first}; };
  if (roll < 8) return [=, &composer] { return Commands{again(), composer.remove({composer.some_key()})}; };
  const auto& partner =
      round.form({.with = Form::writes, .without = Wanted().without | Form::deadline, .needs_key = true});
  return [=, &composer, &partner] { return Commands{again(), composer.compose(partner)}; };
}

// Two bursts seldom overlap, but then meet many times. So several reads cost each other little.
Turn reader_turn(Round& round, std::uint32_t several_keys_percent = 0) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  // A read of all of a collection sees a tear in any part of it, so it gets turns to itself.
  if (composer.keys_in_focus().size() == 1 && composer.types() != bit_of(Type::string) && dice.percent(30))
    return [read = composer.read(composer.some_key())] { return Commands{read}; };
  Commands reads;
  // A server may stop all other clients for a script, which would keep the commands beside it from racing.
  const bool by_scripts = dice.percent(25) && round.may_use("EVAL");
  Wanted wanted{.without = Form::writes | Form::exclusive, .evenly = true};
  (by_scripts ? wanted.with : wanted.without) |= Form::script;
  for (auto count = dice.between(1, by_scripts ? 2 : 4); count > 0; --count) {
    const auto& form = duellist(round, wanted, several_keys_percent);
    reads.push_back(composer.compose_plainly(form, wide_variant(round, form)));
  }
  if (dice.percent(40)) reads.push_back(composer.read(composer.some_key()));
  return [reads] { return reads; };
}

Turn opponent_turn(Round& round) {
  if (round.dice().percent(75)) return reader_turn(round);
  return writer_turn(round, duellist(round, {.with = Form::writes}, 30));
}

Turn atomically(Turn turn) {
  return [turn = std::move(turn)] {
    auto body = turn();
    if (body.size() == 1) extend(body, turn());
    return transaction(std::move(body));
  };
}

bool has_write(const Commands& commands) {
  return std::ranges::any_of(commands, [](const Command& command) {
    const auto* spec = find_command(command.args());
    const auto is_source = [&](const StockScript& script) {
      return command.size() > 1 && command[1] == script.source;
    };
    const auto script = std::ranges::find_if(stock_scripts(), is_source);
    return script != stock_scripts().end() ? script->writes
                                           : spec != nullptr && spec->has(CommandSpec::writes);
  });
}

void fight(Round& round, const Turn& one, const Turn& other) {
  std::vector<Commands> lanes = {one(), other()};
  std::uint32_t length = duel_depth * duel_bursts;
  if (has_write(lanes[0]) && has_write(lanes[1])) {
    if (round.composer().types() != bit_of(Type::string)) length = collection_duel_depth;
    if (round.composer().hidden_orders() > 0) length = hidden_order_duel_depth;
  }
  while (lanes[0].size() < length) extend(lanes[0], one());
  while (lanes[1].size() < length) extend(lanes[1], other());
  // Whoever is sent first has a head start.
  if (round.dice().percent(50)) std::swap(lanes[0], lanes[1]);
  round.race(std::move(lanes), duel_depth + 4);
}

}  // namespace

void command_duel(Round& round) {
  const bool evenly = round.dice().percent(70);
  const auto& form = duellist(round, {.with = Form::writes, .any_type = true, .evenly = evenly}, 15);
  prepare(round, form);
  const auto writer = writer_turn(round, form);
  fight(round, writer, round.dice().percent(10) ? writer : opponent_turn(round));
}

// A write of two keys against reads of both has the most room to tear, on either side.
void two_key_duel(Round& round) {
  const auto& form = duellist(round, {.with = Form::writes_several, .any_type = true, .evenly = true}, 0);
  prepare(round, form);
  const auto writer = writer_turn(round, form);
  fight(round, writer, reader_turn(round, round.composer().keys_in_focus().size() > 1 ? 85 : 0));
}

void transaction_duel(Round& round) {
  auto& dice = round.dice();
  const auto& form = duellist(round, {.with = Form::writes, .any_type = true}, 20);
  prepare(round, form);
  const auto roll = dice.below(4);
  auto writer = writer_turn(round, form);
  auto opponent = opponent_turn(round);
  fight(round, roll == 0 ? writer : atomically(writer), roll <= 1 ? atomically(opponent) : opponent);
}

void script_duel(Round& round) {
  auto& composer = round.composer();
  const Form::Traits unwanted = Form::one_call | (round.dice().percent(35) ? Form::writes : 0);
  const auto& script =
      round.form({.with = Form::script, .without = unwanted, .any_type = true, .evenly = true});
  prepare(round, script);
  if (script.has(Form::writes)) {
    const auto writer = writer_turn(round, script);
    return fight(round, writer, round.dice().percent(25) ? writer : opponent_turn(round));
  }
  const bool spans = script.has(Form::several_keys) && round.dice().percent(70);
  const auto writer =
      writer_turn(round, duellist(round, {.with = spans ? Form::writes_several : Form::writes}, 0));
  fight(round, writer,
        [read = composer.compose_plainly(script, script.variants[0])] { return Commands{read}; });
}

// An EXEC that commits must have seen no write since its WATCH, and what it reads shows whether it did.
void watch_duel(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  composer.focus(bit_of(Type::string), 2);
  const auto cycle = [&](Key watched, Key written) -> Turn {
    return [&composer, watched, written, watch = Command{"WATCH", composer.name(watched)}] {
      Commands commands = {watch, composer.read(watched)};
      extend(commands, transaction({composer.read(watched), composer.change(written)}));
      return commands;
    };
  };
  const Key key{Type::string, 0};
  const Key other{Type::string, 1};
  const auto written = dice.percent(50) ? key : other;
  // Reads between the writes leave some transactions room to commit.
  const Turn plain_writes = [&composer, key, gaps = dice.between(1, 6)] {
    Commands commands(gaps, composer.read(key));
    commands.push_back(composer.change(key));
    return commands;
  };
  fight(round, cycle(key, written), dice.percent(50) ? plain_writes : cycle(written, key));
}

}  // namespace redlin::workload
