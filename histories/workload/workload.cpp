#include "histories/workload.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/format.h>

#include "histories/workload/episodes.h"
#include "histories/workload/steering.h"
#include "protocol/text.h"

namespace redlin {
namespace workload {
namespace {

constexpr auto names = std::to_array<WorkloadName>({
    {"mixed", "all of the others, with duels of single commands, databases, blocking pops and functions"},
    {"watch", "every command against a watcher, the life of a watch, and racing WATCH cycles"},
    {"multi", "transactions racing reads and writes, and stray control commands"},
    {"errors", "errors while queueing, in EXEC and in scripts"},
    {"lua", "scripts that succeed and fail, the script cache, and functions"},
    {"expiry", "deadlines against watchers, commands, transactions and scripts"},
    {"bank", "transfers between accounts, and audits of their total"},
    {"stock", "buyers taking from a stock by WATCH and by Lua"},
});

enum class Need : std::uint8_t { nothing, lua, databases, time, own_server };

struct Style {
  void (*episode)(Round&);
  std::uint32_t repeats;  // Short episodes share a round, which costs its set-up only once.
  Need need;
  Trigger trigger;  // The one that it is rich in.
  std::array<std::uint16_t, names.size()> weights;
};

// clang-format off
constexpr auto styles = std::to_array<Style>({
    //                                                                   mixed watch multi errors lua expiry bank stock
    {command_against_watcher,     6, Need::nothing,    Trigger::watch,     {180,  45,    0,    5,    0,    0,   0,   0}},
    {life_of_a_watch,             4, Need::nothing,    Trigger::watch,     { 50,  20,    0,    0,    0,    0,   0,   0}},
    {stray_control_commands,      2, Need::nothing,    Trigger::bad_input, { 30,   5,   15,   25,    0,    0,   0,   0}},
    {transaction_with_errors,     4, Need::nothing,    Trigger::bad_input, { 40,   0,   15,   50,    0,    0,   0,   0}},
    {command_between_reads,       6, Need::nothing,    Trigger::nothing,   { 70,   0,    0,    5,    0,    0,   0,   0}},
    {commands_in_turn,            3, Need::nothing,    Trigger::nothing,   { 60,   0,   10,    0,    0,    0,   0,   0}},
    {two_databases,               2, Need::databases,  Trigger::nothing,   { 20,   3,    3,    0,    3,    0,   0,   0}},
    {script_between_reads,        5, Need::lua,        Trigger::nothing,   { 30,   0,    0,   15,   35,    0,   0,   0}},
    {script_cache,                4, Need::lua,        Trigger::nothing,   { 10,   0,    0,    0,   10,    0,   0,   0}},
    {deadline_against_watcher,    1, Need::time,       Trigger::nothing,   { 10,   1,    0,    0,    0,   40,   0,   0}},
    {deadline_against_command,    1, Need::time,       Trigger::nothing,   {  6,   0,    0,    0,    0,   45,   0,   0}},
    {deadline_inside_atomic_step, 1, Need::time,       Trigger::nothing,   {  8,   0,    0,    0,    1,   15,   0,   0}},
    {blocked_pop,                 1, Need::time,       Trigger::nothing,   {  8,   0,    2,    0,    0,    0,   0,   0}},
    {whole_database_command,      4, Need::own_server, Trigger::nothing,   { 14,   1,    0,    0,    0,    0,   0,   0}},
    {flushed_script_cache,        1, Need::own_server, Trigger::nothing,   {  3,   0,    0,    0,    1,    0,   0,   0}},
    {function_library,            2, Need::own_server, Trigger::nothing,   {  3,   0,    0,    0,    1,    0,   0,   0}},
    {mixed_race,                  1, Need::nothing,    Trigger::race,      { 80,   0,    0,    5,    0,    0,   0,   0}},
    {watch_race,                  1, Need::nothing,    Trigger::watch,     { 20,  15,    0,    0,    0,    0,   0,   0}},
    {transaction_race,            1, Need::nothing,    Trigger::race,      { 20,   0,   30,    0,    0,    0,   0,   0}},
    {script_race,                 1, Need::lua,        Trigger::race,      { 15,   0,    0,    0,   25,    0,   0,   0}},
    {bank_race,                   1, Need::nothing,    Trigger::race,      { 15,   0,    0,    0,    0,    0,   1,   0}},
    {stock_race,                  1, Need::nothing,    Trigger::race,      { 10,   0,    0,    0,    0,    0,   0,   1}},
    {command_duel,                1, Need::nothing,    Trigger::race,      {200,   0,    0,    0,    0,    0,   0,   0}},
    {transaction_duel,            1, Need::nothing,    Trigger::race,      { 40,   0,   25,    0,    0,    0,   0,   0}},
    {script_duel,                 1, Need::lua,        Trigger::race,      { 50,   0,    0,    0,   25,    0,   0,   0}},
    {watch_duel,                  1, Need::nothing,    Trigger::watch,     { 30,  10,    0,    0,    0,    0,   0,   0}},
});
// clang-format on

bool is_met(Need need, const WorkloadOptions& options) {
  const auto& capabilities = options.capabilities;
  switch (need) {
    case Need::lua:
      return !capabilities.lacks.contains("EVAL");
    case Need::databases:
      return capabilities.has_databases();
    case Need::time:
      return options.timed && !capabilities.lacks.contains("PEXPIRE");
    case Need::own_server:
      return capabilities.exclusive;
    default:
      return true;
  }
}

std::size_t column_of(std::string_view name) {
  std::vector<std::string_view> known;
  for (const auto& workload : names) {
    if (workload.name == to_lower(name)) return known.size();
    known.push_back(workload.name);
  }
  throw std::invalid_argument(
      fmt::format("unknown workload {}; choose one of {}", show_word(name), fmt::join(known, ", ")));
}

}  // namespace
}  // namespace workload

struct Workload::State {
  workload::Menu menu;
  std::uint64_t seed = 0;
  std::string_view name;
  // Each style as often as its weight.
  std::vector<const workload::Style*> styles;

  std::vector<const workload::Style*> races;  // The same, of races and duels alone.
  workload::Steering steering;
};

std::span<const WorkloadName> workload_names() { return workload::names; }

Workload::Workload(const WorkloadOptions& options) : state_(std::make_unique<State>()) {
  using namespace workload;
  const auto column = column_of(options.name);
  const auto& lacks = options.capabilities.lacks;
  state_->name = names.at(column).name;
  for (const std::string_view essential :
       {"MULTI", "GET", "SET", "DEL", state_->name == "lua" ? "EVAL" : "GET"}) {
    if (lacks.contains(essential)) {
      throw std::invalid_argument(
          fmt::format("the {} workload needs {}, which the target lacks", state_->name, essential));
    }
  }
  state_->menu = {.capabilities = options.capabilities,
                  .forms = forms_for(options.capabilities),
                  .clients = options.clients};
  state_->seed = options.seed;
  for (const auto& style : styles) {
    if (is_met(style.need, options))
      state_->styles.insert(state_->styles.end(), style.weights.at(column), &style);
  }
  std::ranges::copy_if(state_->styles, std::back_inserter(state_->races),
                       [](const Style* style) { return style->trigger == Trigger::race; });
  if (state_->styles.empty()) {
    throw std::invalid_argument(fmt::format("the {} workload cannot run on this target", state_->name));
  }
}

Workload::Workload(Workload&&) noexcept = default;
Workload& Workload::operator=(Workload&&) noexcept = default;
Workload::~Workload() = default;

Program Workload::program(std::uint64_t round_number, std::string_view key_prefix) const {
  using namespace workload;
  rc::Random random({state_->seed, round_number, 0, 0});
  auto swarm = draw_swarm(random.split());
  if (state_->name == "errors") {
    swarm.odd_argument_percent = std::max(swarm.odd_argument_percent, 10U);
    swarm.wrong_type_percent = std::max(swarm.wrong_type_percent, 10U);
  }
  Dice dice(random.split());
  const auto* style = dice.pick(state_->styles);
  auto repeats = style->repeats;
  Shunned shunned;
  if (state_->steering.is_active()) {
    // Scripted orders soon show all that they can, and races need the time.
    if (state_->steering.is_crowded() && !state_->races.empty() && dice.percent(45))
      style = dice.pick(state_->races);
    // A round's first anomaly hides the rest of it.
    repeats = state_->steering.is_crowded() ? 1 : style->repeats;
    shunned = state_->steering.apply(style->trigger, swarm, dice);
  }
  Round round(state_->menu, shunned, swarm, random, key_prefix);
  for (std::uint32_t i = 0; i < repeats; ++i) style->episode(round);
  // An episode does nothing if the target lacks its commands.
  if (round.is_empty()) command_between_reads(round);
  return std::move(round).finish();
}

void Workload::steer_away_from(Trigger trigger, std::span<const std::string> commands) {
  state_->steering.note(trigger, commands);
}

}  // namespace redlin
