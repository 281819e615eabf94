// Races of two clients. A server runs one connection's pipeline back to back, so two deep pipelines overlap
// for long enough to meet inside a command, which single commands almost never do.
#include <algorithm>
#include <functional>

#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

constexpr std::uint32_t pair_race_depth = 24;
constexpr std::uint32_t pair_race_pipelines = 2;
constexpr std::size_t commands_between_looks = 5;

// One turn of a client's loop. It is called anew for each turn, so that written values can differ.
using Turn = std::function<Commands()>;

// The same command with the pair race's two keys exchanged, which undoes a move or a rename.
Command with_keys_swapped(RoundBuilder& round, const Command& command) {
  const auto keys = round.generator().keys_in_focus();
  const auto first = round.generator().name(keys[0]);
  const auto second = round.generator().name(keys.back());
  std::vector<std::string_view> args(command.args().begin(), command.args().end());
  for (auto& arg : args) {
    if (arg == first || arg == second) arg = arg == first ? second : first;
  }
  return Command(Args(args));
}

// The variants with the most keys take the most steps.
const Variant& wide_variant(RoundBuilder& round, const Form& form) {
  const auto keys = [](const Variant& variant) {
    return std::ranges::count_if(variant, &SyntaxToken::is_key);
  };
  const auto* widest = &round.random().pick(form.variants);
  for (int draws = 0; draws < 3; ++draws) {
    const auto& other = round.random().pick(form.variants);
    if (keys(other) > keys(*widest)) widest = &other;
  }
  return *widest;
}

const Form& racing_form(RoundBuilder& round, Wanted wanted, std::uint32_t several_keys_percent) {
  wanted.needs_key = true;
  wanted.without |= Form::deadline | Form::one_call;
  if (round.random().percent(several_keys_percent)) wanted.with |= Form::several_keys;
  return round.form(wanted);
}

void prepare(RoundBuilder& round, const Form& form) {
  if (round.random().percent(85)) round.use_unique_values();
  // On one key every read meets the writer, and a move rotates its list.
  std::uint32_t one_key_percent = form.has(Form::several_keys) ? 0 : 60;
  if (form.has(Form::writes_several) && form.types == bit_of(Type::list)) one_key_percent = 40;
  const std::uint32_t keys = round.random().percent(one_key_percent) ? 1 : 2;
  round.generator().focus(bit_of(round.generator().some_type(form.types)), keys);
  // With one key empty, a move has somewhere new to go.
  if (form.has(Form::writes_several) && round.random().percent(50)) {
    round.pipeline(other_client, round.generator().populate_plainly(round.generator().some_key()));
  } else {
    round.reset_keys(85);
  }
}

// A writer soon has nothing left to do, unless something undoes its work between turns.
Turn writer_turn(RoundBuilder& round, const Form& form) {
  auto& random = round.random();
  auto& generator = round.generator();
  const auto& variant = wide_variant(round, form);
  const auto first = generator.generate_plainly(form, variant);
  const auto key = generator.named_keys().front();
  const auto roll = random.below(10);
  const bool takes_values =
      std::ranges::any_of(variant, [](const SyntaxToken& token) { return token.word == "value"; });
  if (generator.named_keys().size() > 1 && !takes_values && roll < 8) {
    return [first, back = with_keys_swapped(round, first)] { return Commands{first, back}; };
  }
  const auto again = [&generator, &form, &variant] { return generator.generate_plainly(form, variant); };
  if (takes_values && roll < 4) return [=] { return Commands{again()}; };
  if (roll < 6) return [=, &generator] { return Commands{generator.fill(key), first}; };
  if (roll < 8)
    return [=, &generator] { return Commands{again(), generator.remove({generator.some_key()})}; };
  const auto& partner =
      round.form({.with = Form::writes, .without = Wanted().without | Form::deadline, .needs_key = true});
  return [=, &generator, &partner] { return Commands{again(), generator.generate(partner)}; };
}

// Two pipelines seldom overlap, but when they do, many of their commands race. So one pipeline can try
// several kinds of read.
Turn reader_turn(RoundBuilder& round, std::uint32_t several_keys_percent = 0) {
  auto& random = round.random();
  auto& generator = round.generator();
  // A read of all of a collection sees a tear in any part of it, so it gets turns to itself.
  if (generator.keys_in_focus().size() == 1 && generator.types() != bit_of(Type::string) &&
      random.percent(30))
    return [read = generator.read(generator.some_key())] { return Commands{read}; };
  Commands reads;
  // A server may stop all other clients for a script, which would keep the commands beside it from racing.
  const bool by_scripts = random.percent(25) && round.may_use("EVAL");
  Wanted wanted{.without = Form::writes | Form::exclusive, .evenly = true};
  (by_scripts ? wanted.with : wanted.without) |= Form::script;
  for (auto count = random.between(1, by_scripts ? 2 : 4); count > 0; --count) {
    const auto& form = racing_form(round, wanted, several_keys_percent);
    reads.push_back(generator.generate_plainly(form, wide_variant(round, form)));
  }
  if (random.percent(40)) reads.push_back(generator.read(generator.some_key()));
  return [reads] { return reads; };
}

Turn reader_or_writer_turn(RoundBuilder& round) {
  if (round.random().percent(75)) return reader_turn(round);
  return writer_turn(round, racing_form(round, {.with = Form::writes}, 30));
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

void race_turns(RoundBuilder& round, const Turn& one, const Turn& other) {
  auto& generator = round.generator();
  std::vector<Commands> per_client = {one(), other()};
  const std::uint32_t length = pair_race_depth * pair_race_pipelines * round.swarm().race_length;
  // Two writers look at their keys now and then. Otherwise a later write could cover up a tear, and only the
  // end of the round would tell which of their many orders it was.
  const bool both_write = has_write(per_client[0]) && has_write(per_client[1]);
  const auto fill = [&](Commands& commands, const Turn& turn) {
    for (std::size_t looked_at = 0; commands.size() < length; extend(commands, turn())) {
      if (!both_write || commands.size() < looked_at + commands_between_looks) continue;
      for (const auto key : generator.keys_in_focus()) commands.push_back(generator.read(key));
      looked_at = commands.size();
    }
  };
  fill(per_client[0], one);
  fill(per_client[1], other);
  // Whoever is sent first has a head start.
  if (round.random().percent(50)) std::swap(per_client[0], per_client[1]);
  round.race(std::move(per_client), pair_race_depth + 4);
}

}  // namespace

void command_pair_race(RoundBuilder& round) {
  const bool evenly = round.random().percent(70);
  const auto& form = racing_form(round, {.with = Form::writes, .any_type = true, .evenly = evenly}, 15);
  prepare(round, form);
  const auto writer = writer_turn(round, form);
  race_turns(round, writer, round.random().percent(10) ? writer : reader_or_writer_turn(round));
}

// A write of two keys against reads of both has the most room to tear, on either side.
void two_key_pair_race(RoundBuilder& round) {
  const auto& form = racing_form(round, {.with = Form::writes_several, .any_type = true, .evenly = true}, 0);
  prepare(round, form);
  const auto writer = writer_turn(round, form);
  race_turns(round, writer, reader_turn(round, round.generator().keys_in_focus().size() > 1 ? 85 : 0));
}

void transaction_pair_race(RoundBuilder& round) {
  auto& random = round.random();
  const auto& form = racing_form(round, {.with = Form::writes, .any_type = true}, 20);
  prepare(round, form);
  const auto roll = random.below(4);
  auto writer = writer_turn(round, form);
  auto opponent = reader_or_writer_turn(round);
  race_turns(round, roll == 0 ? writer : atomically(writer), roll <= 1 ? atomically(opponent) : opponent);
}

void script_pair_race(RoundBuilder& round) {
  auto& generator = round.generator();
  const Form::Traits unwanted = Form::one_call | (round.random().percent(35) ? Form::writes : 0);
  const auto& script =
      round.form({.with = Form::script, .without = unwanted, .any_type = true, .evenly = true});
  prepare(round, script);
  if (script.has(Form::writes)) {
    const auto writer = writer_turn(round, script);
    return race_turns(round, writer, round.random().percent(25) ? writer : reader_or_writer_turn(round));
  }
  const bool spans = script.has(Form::several_keys) && round.random().percent(70);
  const auto writer =
      writer_turn(round, racing_form(round, {.with = spans ? Form::writes_several : Form::writes}, 0));
  race_turns(round, writer,
             [read = generator.generate_plainly(script, script.variants[0])] { return Commands{read}; });
}

// An EXEC that commits must have seen no write since its WATCH, and what it reads shows whether it did.
void watch_pair_race(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  generator.focus(bit_of(Type::string), 2);
  const auto cycle = [&](TypedKey watched, TypedKey written) -> Turn {
    return [&generator, watched, written, watch = Command{"WATCH", generator.name(watched)}] {
      Commands commands = {watch, generator.read(watched)};
      extend(commands, transaction({generator.read(watched), generator.change(written)}));
      return commands;
    };
  };
  const TypedKey key{Type::string, 0};
  const TypedKey other{Type::string, 1};
  const auto written = random.percent(50) ? key : other;
  // Reads between the writes leave some transactions room to commit.
  const Turn plain_writes = [&generator, key, gaps = random.between(1, 6)] {
    Commands commands(gaps, generator.read(key));
    commands.push_back(generator.change(key));
    return commands;
  };
  race_turns(round, cycle(key, written), random.percent(50) ? plain_writes : cycle(written, key));
}

}  // namespace redlin::workload
