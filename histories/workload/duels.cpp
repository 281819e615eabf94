// Duels. A server runs one connection's burst back to back, so two deep bursts overlap for long enough to
// meet inside a command, which single commands almost never do.
#include <algorithm>
#include <functional>

#include "histories/workload/episodes.h"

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
  const auto second = round.composer().name(keys[1]);
  std::vector<std::string_view> args(command.args().begin(), command.args().end());
  for (auto& arg : args) {
    if (arg == first || arg == second) arg = arg == first ? second : first;
  }
  return Command(Args(args));
}

// The variants with the most keys take the most steps.
const Variant& wide_variant(Round& round, const Form& form) {
  const auto keys = [](const Variant& variant) { return std::ranges::count_if(variant, &Token::is_key); };
  const auto& one = round.dice().pick(form.variants);
  const auto& other = round.dice().pick(form.variants);
  return keys(other) > keys(one) ? other : one;
}

const Form& duellist(Round& round, Wanted wanted, std::uint32_t several_keys_percent) {
  wanted.needs_key = true;
  wanted.without |= Form::deadline | Form::one_call;
  if (round.dice().percent(several_keys_percent)) wanted.with |= Form::several_keys;
  return round.form(wanted);
}

void prepare(Round& round, const Form& form) {
  round.composer().focus(bit_of(round.composer().some_type(form.types)), 2);
  round.reset_keys(85);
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
  if (composer.named_keys().size() > 1 && !takes_values && roll < 7) {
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

Turn reader_turn(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  Commands reads;
  for (auto count = dice.between(1, 3); count > 0; --count) {
    if (dice.percent(20)) {
      reads.push_back(composer.read(composer.some_key()));
      continue;
    }
    const Form::Traits scripts = dice.percent(30) ? 0 : Form::script;
    const Form::Traits unwanted = Form::writes | Form::exclusive | scripts;
    const auto& form = duellist(round, {.without = unwanted, .evenly = true}, 60);
    reads.push_back(composer.compose_plainly(form, wide_variant(round, form)));
  }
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
  const Form::Traits writer_kind = round.dice().percent(45) ? Form::writes_several : Form::writes;
  const auto& form = duellist(round, {.with = writer_kind, .any_type = true, .evenly = true}, 30);
  prepare(round, form);
  const auto writer = writer_turn(round, form);
  fight(round, writer, round.dice().percent(10) ? writer : opponent_turn(round));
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
  const auto writer = writer_turn(round, duellist(round, {.with = Form::writes}, 60));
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
