// Free races. Their size is held to what the checker decides at once: the more clients, the shallower the
// pipelines and the more keys.
#include <algorithm>
#include <array>
#include <functional>

#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

std::uint32_t racing_clients(Round& round) {
  return round.menu().clients != 0 ? round.menu().clients : round.swarm().clients;
}

std::uint32_t racing_keys(Round& round, std::uint32_t least) {
  return std::max({least, round.swarm().keys_per_type, racing_clients(round) / 3});
}

// Clients with a burst each in flight can have got (depth + 1) ^ clients ways through them.
std::uint32_t depth_for(std::uint32_t clients) {
  constexpr auto depths = std::to_array<std::uint32_t>({16, 16, 16, 6, 3, 2, 1});
  return depths.at(std::min<std::size_t>(clients, depths.size() - 1));
}

// Each client repeats `act` until it has sent its share.
void run_race(Round& round, const std::function<Commands()>& act) {
  constexpr std::uint32_t commands_in_all = 128;
  const auto clients = racing_clients(round);
  const auto share = std::max(commands_in_all / clients, 6U);
  std::vector<Commands> lanes(clients);
  for (std::uint32_t length = 1; length <= share; ++length) {
    for (auto& lane : lanes) {
      lane.reserve(share + 8);
      if (lane.size() < length) extend(lane, act());
    }
  }
  round.race(std::move(lanes), std::min(depth_for(clients), round.swarm().pipeline_depth));
}

// The few forms that one race draws from, so that the same ones meet again and again.
class Palette {
 public:
  explicit Palette(Round& round) : round_(round) {
    auto& dice = round.dice();
    auto& composer = round.composer();
    Types types = bit_of(dice.percent(40) ? Type::string : composer.some_type(all_types));
    if (dice.percent(30)) types |= bit_of(composer.some_type(all_types));
    composer.focus(types, racing_keys(round, 1));
    round.reset_keys(70);
    Wanted wanted{.needs_key = true};
    for (auto count = dice.between(2, 8); count > 0; --count) forms_.push_back(&round.form(wanted));
    wanted.with = Form::writes;
    for (auto count = dice.between(1, 3); count > 0; --count) forms_.push_back(&round.form(wanted));
    for (auto count = round.may_use("EVAL") ? dice.between(1, 3) : 0; count > 0; --count) {
      scripts_.push_back(&round.form({.with = Form::script, .without = 0, .evenly = true}));
    }
  }

  Command command() { return round_.dice().percent(20) ? read() : one_of(forms_); }
  Command script() { return scripts_.empty() ? command() : one_of(scripts_); }

  Commands whole_transaction() {
    auto& dice = round_.dice();
    Commands body;
    for (auto count = dice.between(1, round_.swarm().transaction_length_max); count > 0; --count) {
      body.push_back(dice.percent(8) ? script() : command());
    }
    if (dice.percent(round_.swarm().odd_argument_percent)) body.push_back(round_.malformed());
    auto commands = transaction(std::move(body));
    if (dice.percent(3)) commands.back() = control().discard;
    return commands;
  }

  Commands watch_cycle() {
    auto& composer = round_.composer();
    const auto key = composer.some_key();
    Commands commands = {{"WATCH", composer.name(key)}, composer.read(key)};
    if (round_.dice().percent(20)) commands.push_back({"WATCH", composer.name(composer.some_key())});
    extend(commands, round_.dice().percent(5) ? Commands{control().unwatch} : whole_transaction());
    return commands;
  }

 private:
  Command read() { return round_.composer().read(round_.composer().some_key()); }

  Command one_of(const std::vector<const Form*>& forms) {
    constexpr std::uint32_t hidden_orders_max = 5;
    const auto& form = *round_.dice().pick(forms);
    if (form.has(Form::hides_order) && round_.composer().hidden_orders() >= hidden_orders_max) return read();
    return round_.composer().compose(form);
  }

  Round& round_;
  std::vector<const Form*> forms_;
  std::vector<const Form*> scripts_;
};

struct Shares {
  std::uint32_t watch_cycles, transactions, scripts;  // In percent; the rest are plain commands.
};

void palette_race(Round& round, Shares shares) {
  Palette palette(round);
  run_race(round, [&]() -> Commands {
    const auto roll = round.dice().below(100);
    if (roll < shares.watch_cycles) return palette.watch_cycle();
    if (roll < shares.watch_cycles + shares.transactions) return palette.whole_transaction();
    if (roll < shares.watch_cycles + shares.transactions + shares.scripts) return {palette.script()};
    return {palette.command()};
  });
}

// Counters that all start at one figure. Returns the command that reads them all.
Command open_counters(Round& round, std::uint32_t least, std::string_view figure) {
  auto& composer = round.composer();
  composer.focus(bit_of(Type::string), racing_keys(round, least));
  Commands opening;
  std::vector<std::string_view> audit = {"MGET"};
  for (const auto key : composer.keys_in_focus())
    opening.push_back({"SET", audit.emplace_back(composer.name(key)), figure});
  round.burst(0, std::move(opening));
  return Command(Args(audit));
}

std::string_view some_amount(Round& round) {
  return round.dice().one_of<std::string_view>({"1", "2", "3", "5", "8"});
}

}  // namespace

void mixed_race(Round& round) {
  auto& dice = round.dice();
  palette_race(round,
               {dice.one_of({0U, 10U, 25U}), dice.one_of({0U, 10U, 25U}), dice.one_of({0U, 10U, 25U})});
}

void watch_race(Round& round) { palette_race(round, {.watch_cycles = 55, .transactions = 5, .scripts = 5}); }
void transaction_race(Round& round) {
  palette_race(round, {.watch_cycles = 0, .transactions = 50, .scripts = 0});
}
void script_race(Round& round) { palette_race(round, {.watch_cycles = 5, .transactions = 5, .scripts = 55}); }

void bank_race(Round& round) {
  auto& composer = round.composer();
  const auto audit = open_counters(round, 2, "100");
  const bool has_lua = round.may_use("EVAL");
  run_race(round, [&]() -> Commands {
    const auto from = composer.name(composer.some_key());
    const auto to = composer.name(composer.some_key());
    const auto amount = some_amount(round);
    const auto roll = round.dice().below(10);
    if (roll < 2) return {audit};
    if (roll < 3) return transaction({{"GET", from}, {"GET", to}});
    if (roll < 4 && has_lua) return {{"EVAL", scripts::get_both, "2", from, to}};
    if (roll < 6 && has_lua) return {{"EVAL", scripts::transfer, "2", from, to, amount}};
    Commands commands;
    if (roll < 8) commands = {{"WATCH", from, to}, {"GET", from}};
    extend(commands, transaction({{"DECRBY", from, amount}, {"INCRBY", to, amount}}));
    return commands;
  });
}

void stock_race(Round& round) {
  auto& composer = round.composer();
  open_counters(round, 1, "20");
  const bool has_lua = round.may_use("EVAL");
  run_race(round, [&]() -> Commands {
    const auto item = composer.some_key();
    const auto stock = composer.name(item);
    const auto amount = some_amount(round);
    const auto roll = round.dice().below(10);
    if (roll < 2) return {{"GET", stock}};
    if (roll < 3) return {{"INCRBY", stock, amount}};
    if (roll < 6 && has_lua) return {{"EVAL", scripts::take, "1", stock, amount}};
    Commands commands = {{"WATCH", stock}, {"GET", stock}};
    extend(commands, transaction({{"DECRBY", stock, amount}, composer.change({Type::list, item.number})}));
    return commands;
  });
}

}  // namespace redlin::workload
