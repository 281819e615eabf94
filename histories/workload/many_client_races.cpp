// Races of many clients on a few keys.
#include <algorithm>
#include <array>
#include <functional>

#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

// In a race that is long, or whose lists grow, a wrong guess at an order may show only many commands later.
// With 8 clients, one round in 100,000 of a whole run was undecided for that.
constexpr std::uint32_t growing_race_clients_max = 4;

std::uint32_t racing_clients(RoundBuilder& round, std::uint32_t multiple = 1) {
  const GeneratorSettings& settings = round.settings();
  return std::min(settings.clients != 0 ? settings.clients : round.swarm().clients * multiple,
                  settings.capabilities.clients_max);
}

std::uint32_t racing_keys(RoundBuilder& round, std::uint32_t clients, std::uint32_t least) {
  return std::max({least, round.swarm().keys_per_type, clients / 3});
}

// A proxy or a threaded server interleaves pipelines, so the search may visit (depth + 1) ^ clients
// positions.
std::uint32_t racing_depth(RoundBuilder& round, std::uint32_t clients) {
  constexpr auto depths = std::to_array<std::uint32_t>({16, 16, 16, 6, 3, 2, 1});
  return std::min(round.swarm().pipeline_depth, depths.at(std::min<std::size_t>(clients, depths.size() - 1)));
}

std::uint32_t queue_clients(RoundBuilder& round) {
  return std::min(racing_clients(round), std::max(round.settings().clients, growing_race_clients_max));
}

// Each client repeats `act` until it has sent its share.
void run_race(RoundBuilder& round, std::uint32_t clients, const std::function<Commands()>& act) {
  const bool is_long = clients <= growing_race_clients_max && round.swarm().race_length > 1;
  const std::uint32_t commands_in_all = 128 * (is_long ? round.swarm().race_length : 1);
  const auto share = std::max(commands_in_all / clients, 6U);
  std::vector<Commands> per_client(clients);
  for (std::uint32_t length = 1; length <= share; ++length) {
    for (auto& commands_of_client : per_client) {
      commands_of_client.reserve(share + 8);
      if (commands_of_client.size() < length) extend(commands_of_client, act());
    }
  }
  round.race(std::move(per_client), is_long && clients > 2 ? 1 : racing_depth(round, clients));
}

// The few forms that one race draws from, so that the same ones meet again and again.
class CommandSubset {
 public:
  explicit CommandSubset(RoundBuilder& round) : round_(round) {
    auto& random = round.random();
    auto& generator = round.generator();
    Types types = bit_of(random.percent(40) ? Type::string : generator.some_type(all_types));
    if (random.percent(30)) types |= bit_of(generator.some_type(all_types));
    generator.focus(types, racing_keys(round, racing_clients(round), 1));
    round.reset_keys(70);
    Wanted wanted{.needs_key = true};
    for (auto count = random.between(2, 8); count > 0; --count) forms_.push_back(&round.form(wanted));
    wanted.with = Form::writes;
    for (auto count = random.between(1, 3); count > 0; --count) forms_.push_back(&round.form(wanted));
    for (auto count = round.may_use("EVAL") ? random.between(1, 3) : 0; count > 0; --count) {
      scripts_.push_back(&round.form({.with = Form::script, .without = 0, .evenly = true}));
    }
  }

  Command command() { return round_.random().percent(20) ? read() : one_of(forms_); }
  Command script() { return scripts_.empty() ? command() : one_of(scripts_); }

  Commands whole_transaction() {
    auto& random = round_.random();
    Commands body;
    for (auto count = random.between(1, round_.swarm().transaction_length_max); count > 0; --count) {
      body.push_back(random.percent(8) ? script() : command());
    }
    if (random.percent(round_.swarm().odd_argument_percent)) body.push_back(round_.malformed());
    auto commands = transaction(std::move(body));
    if (random.percent(3)) commands.back() = control().discard;
    return commands;
  }

  Commands watch_cycle() {
    auto& generator = round_.generator();
    const auto key = generator.some_key();
    Commands commands = {{"WATCH", generator.name(key)}, generator.read(key)};
    if (round_.random().percent(20)) commands.push_back({"WATCH", generator.name(generator.some_key())});
    extend(commands, round_.random().percent(5) ? Commands{control().unwatch} : whole_transaction());
    return commands;
  }

 private:
  Command read() { return round_.generator().read(round_.generator().some_key()); }

  Command one_of(const std::vector<const Form*>& forms) {
    return round_.generator().generate(*round_.random().pick(forms));
  }

  RoundBuilder& round_;
  std::vector<const Form*> forms_;
  std::vector<const Form*> scripts_;
};

struct Shares {
  std::uint32_t watch_cycles, transactions, scripts;  // In percent; the rest are plain commands.
};

void subset_race(RoundBuilder& round, Shares shares) {
  CommandSubset subset(round);
  run_race(round, racing_clients(round), [&]() -> Commands {
    const auto roll = round.random().below(100);
    if (roll < shares.watch_cycles) return subset.watch_cycle();
    if (roll < shares.watch_cycles + shares.transactions) return subset.whole_transaction();
    if (roll < shares.watch_cycles + shares.transactions + shares.scripts) return {subset.script()};
    return {subset.command()};
  });
}

std::uint32_t counting_clients(RoundBuilder& round) { return racing_clients(round, round.swarm().crowd); }

// Counters that all start at one value. Returns the command that reads them all.
Command open_counters(RoundBuilder& round, std::uint32_t least, std::string_view value) {
  auto& generator = round.generator();
  generator.focus(bit_of(Type::string), racing_keys(round, counting_clients(round), least));
  Commands opening;
  std::vector<std::string_view> audit = {"MGET"};
  for (const auto key : generator.keys_in_focus())
    opening.push_back({"SET", audit.emplace_back(generator.name(key)), value});
  round.pipeline(0, std::move(opening));
  return Command(Args(audit));
}

std::string_view some_amount(RoundBuilder& round) {
  return round.random().one_of<std::string_view>({"1", "2", "3", "5", "8"});
}

}  // namespace

void mixed_race(RoundBuilder& round) {
  auto& random = round.random();
  subset_race(round,
              {random.one_of({0U, 10U, 25U}), random.one_of({0U, 10U, 25U}), random.one_of({0U, 10U, 25U})});
}

void watch_race(RoundBuilder& round) {
  subset_race(round, {.watch_cycles = 55, .transactions = 5, .scripts = 5});
}
void transaction_race(RoundBuilder& round) {
  subset_race(round, {.watch_cycles = 0, .transactions = 50, .scripts = 0});
}
void script_race(RoundBuilder& round) {
  subset_race(round, {.watch_cycles = 5, .transactions = 5, .scripts = 55});
}

// Pushes outnumber pops, so the lists grow, and the order of two pushes may show only much later.
void queue_race(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  round.use_unique_values();
  generator.focus(bit_of(Type::list), random.between(1, 2));
  const auto push = random.one_of<std::string_view>({"LPUSH", "RPUSH"});
  const auto pop = random.one_of<std::string_view>({"LPOP", "RPOP"});
  const Form& other = round.form({.needs_key = true});
  run_race(round, queue_clients(round), [&]() -> Commands {
    const auto list = generator.name(generator.some_key());
    const auto roll = random.below(20);
    if (roll < 11) return {{push, list, generator.value()}};
    if (roll < 19) return {{pop, list}};
    return {generator.generate(other)};
  });
}

// Producers and the consumers of one group, which must get each entry once between them.
void consumer_group_race(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  round.use_unique_values();
  generator.focus(bit_of(Type::stream), 1);
  const TypedKey key{Type::stream, 0};
  const auto name = generator.name(key);
  round.pipeline(other_client, generator.populate_plainly(key));
  const Form& other = round.form({.needs_key = true, .evenly = true});
  run_race(round, queue_clients(round), [&]() -> Commands {
    const auto consumer = random.one_of<std::string_view>({"ann", "bob"});
    const Command read{"XREADGROUP", "GROUP", "g1", consumer, "COUNT", random.percent(70) ? "1" : "3",
                       "STREAMS",    name,    ">"};
    const auto roll = random.below(20);
    if (roll < 8) return {generator.change(key)};
    if (roll < 14) return {read};
    if (roll < 15) return transaction({generator.change(key), read});
    if (roll < 16) return {{"XAUTOCLAIM", name, "g1", consumer, "0", "0", "COUNT", "2"}};
    if (roll < 17) return {{"XPENDING", name, "g1"}};
    return {generator.generate(other)};
  });
}

void bank_race(RoundBuilder& round) {
  auto& generator = round.generator();
  const auto audit = open_counters(round, 2, "100");
  const bool has_lua = round.may_use("EVAL");
  run_race(round, counting_clients(round), [&]() -> Commands {
    const auto from = generator.name(generator.some_key());
    const auto to = generator.name(generator.some_key());
    const auto amount = some_amount(round);
    const auto roll = round.random().below(10);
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

void stock_race(RoundBuilder& round) {
  auto& generator = round.generator();
  open_counters(round, 1, "20");
  const bool has_lua = round.may_use("EVAL");
  run_race(round, counting_clients(round), [&]() -> Commands {
    const auto item = generator.some_key();
    const auto stock = generator.name(item);
    const auto amount = some_amount(round);
    const auto roll = round.random().below(10);
    if (roll < 2) return {{"GET", stock}};
    if (roll < 3) return {{"INCRBY", stock, amount}};
    if (roll < 6 && has_lua) return {{"EVAL", scripts::take, "1", stock, amount}};
    Commands commands = {{"WATCH", stock}, {"GET", stock}};
    extend(commands, transaction({{"DECRBY", stock, amount}, generator.change({Type::list, item.number})}));
    return commands;
  });
}

}  // namespace redlin::workload
