#include "histories/workload/workload.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/format.h>
#include <rapidcheck/Random.h>

#include "histories/workload/shrink_tree.h"
#include "histories/workload/test_patterns.h"
#include "protocol/text.h"

namespace redlin {
namespace workload {
namespace {

constexpr auto names = std::to_array<WorkloadName>({
    {"mixed",
     "all of the others, with two-client races of single commands, databases, blocking pops and functions"},
    {"watch", "every command against a watcher, the life of a watch, and racing WATCH cycles"},
    {"multi", "transactions racing reads and writes, and stray control commands"},
    {"errors", "errors while queueing, in EXEC and in scripts"},
    {"lua", "scripts that succeed and fail, the script cache, and functions"},
    {"expiry", "deadlines against watchers, commands, transactions and scripts"},
    {"bank", "transfers between accounts, and audits of their total"},
    {"stock", "buyers taking from a stock by WATCH and by Lua"},
    {"streams", "streams and their consumer groups: watched, in transactions, blocked on and raced for"},
    {"pubsub", "subscribers beside transactions and scripts that publish and subscribe"},
});

}  // namespace

enum class Needs : std::uint8_t {
  nothing,
  lua,
  databases,
  time,
  expiry,
  own_server,
  groups,
  timed_groups,
  subscriptions
};

struct PatternRow {
  void (*add_to)(RoundBuilder&);
  std::uint32_t repeats;  // Short patterns share a round, which costs its set-up only once.
  Needs need;
  std::array<std::uint16_t, names.size()> weights;  // For each of `names`.
};

namespace {

// clang-format off
constexpr auto patterns = std::to_array<PatternRow>({
    // The weights are in the order of `names`.
    {command_against_watcher,      6, Needs::nothing,       {200,  45,   0,   5,   0,   0,   0,   0,  25,   0}},
    {life_of_a_watch,              4, Needs::nothing,       { 50,  20,   0,   0,   0,   0,   0,   0,   0,   0}},
    {many_watched_keys,            1, Needs::nothing,       {  4,   1,   0,   0,   0,   0,   0,   0,   0,   0}},
    {stray_control_commands,       2, Needs::nothing,       { 30,   5,  15,  25,   0,   0,   0,   0,   0,   0}},
    {transaction_with_errors,      4, Needs::nothing,       { 40,   0,  15,  50,   0,   0,   0,   0,   3,   0}},
    {side_command_in_transaction,  3, Needs::nothing,       { 10,   0,   3,   0,   0,   0,   0,   0,   0,   0}},
    {command_between_reads,        6, Needs::nothing,       { 80,   0,   0,   5,   0,   0,   0,   0,  15,   0}},
    {command_on_wrong_type,        6, Needs::nothing,       { 20,   0,   0,  10,   0,   0,   0,   0,   2,   0}},
    {commands_in_turn,             3, Needs::nothing,       { 60,   0,  10,   0,   0,   0,   0,   0,  20,   0}},
    {commands_on_large_values,     1, Needs::nothing,       {  8,   0,   0,   0,   0,   0,   0,   0,   2,   0}},
    {two_databases,                2, Needs::databases,     { 20,   3,   3,   0,   3,   0,   0,   0,   0,   0}},
    {subscriber_against_publisher, 1, Needs::subscriptions, { 25,   0,   0,   0,   0,   0,   0,   0,   0,   3}},
    {script_between_reads,         5, Needs::lua,           { 40,   0,   0,  15,  35,   0,   0,   0,   3,   0}},
    {script_cache,                 4, Needs::lua,           { 10,   0,   0,   0,  10,   0,   0,   0,   0,   0}},
    {deadline_against_watcher,     1, Needs::expiry,        { 18,   1,   0,   0,   0,  40,   0,   0,   0,   0}},
    {deadline_against_command,     1, Needs::expiry,        {  9,   0,   0,   0,   0,  45,   0,   0,   0,   0}},
    {deadline_inside_atomic_step,  1, Needs::expiry,        { 22,   0,   0,   0,   1,  15,   0,   0,   0,   0}},
    {claim_by_idle_time,           1, Needs::timed_groups,  {  3,   0,   0,   0,   0,   0,   0,   0,   2,   0}},
    {blocked_pop,                  1, Needs::time,          { 14,   0,   2,   0,   0,   0,   0,   0,   4,   0}},
    {woken_pop,                    1, Needs::time,          { 14,   0,   0,   0,   0,   0,   0,   0,   1,   0}},
    {waiters_in_turn,              1, Needs::time,          {  3,   0,   0,   0,   0,   0,   0,   0,   1,   0}},
    {reader_loses_its_group,       1, Needs::timed_groups,  {  4,   0,   0,   0,   0,   0,   0,   0,   1,   0}},
    {departed_waiter,              1, Needs::time,          {  3,   0,   0,   0,   0,   0,   0,   0,   1,   0}},
    {whole_database_command,       4, Needs::own_server,    { 16,   1,   0,   0,   0,   0,   0,   0,   0,   0}},
    {flushed_script_cache,         1, Needs::own_server,    {  5,   0,   0,   0,   1,   0,   0,   0,   0,   0}},
    {function_library,             2, Needs::own_server,    {  3,   0,   0,   0,   1,   0,   0,   0,   0,   0}},
    {mixed_race,                   1, Needs::nothing,       { 80,   0,   0,   5,   0,   0,   0,   0,   5,   0}},
    {watch_race,                   1, Needs::nothing,       { 20,  15,   0,   0,   0,   0,   0,   0,   0,   0}},
    {transaction_race,             1, Needs::nothing,       { 20,   0,  30,   0,   0,   0,   0,   0,   0,   0}},
    {script_race,                  1, Needs::lua,           { 15,   0,   0,   0,  25,   0,   0,   0,   0,   0}},
    {queue_race,                   1, Needs::nothing,       { 10,   0,   0,   0,   0,   0,   0,   0,   0,   0}},
    {consumer_group_race,          1, Needs::groups,        {  8,   0,   0,   0,   0,   0,   0,   0,  10,   0}},
    {publish_race,                 1, Needs::subscriptions, {  6,   0,   0,   0,   0,   0,   0,   0,   0,   1}},
    {bank_race,                    1, Needs::nothing,       { 15,   0,   0,   0,   0,   0,   1,   0,   0,   0}},
    {stock_race,                   1, Needs::nothing,       { 10,   0,   0,   0,   0,   0,   0,   1,   0,   0}},
    {long_transaction,             1, Needs::nothing,       {  4,   0,   1,   0,   0,   0,   0,   0,   0,   0}},
    {command_pair_race,            1, Needs::nothing,       {140,   0,   0,   0,   0,   0,   0,   0,   8,   0}},
    {two_key_pair_race,            1, Needs::nothing,       {200,   0,   0,   0,   0,   0,   0,   0,   2,   0}},
    {transaction_pair_race,        1, Needs::nothing,       { 40,   0,  25,   0,   0,   0,   0,   0,   3,   0}},
    {script_pair_race,             1, Needs::lua,           { 50,   0,   0,   0,  25,   0,   0,   0,   2,   0}},
    {watch_pair_race,              1, Needs::nothing,       { 30,  10,   0,   0,   0,   0,   0,   0,   0,   0}},
});
// clang-format on

bool is_met(Needs need, const WorkloadOptions& options) {
  const auto& capabilities = options.capabilities;
  switch (need) {
    case Needs::lua:
      return !capabilities.lacks.contains("EVAL");
    case Needs::databases:
      return capabilities.has_databases();
    case Needs::time:
      return options.timed;
    case Needs::expiry:
      return options.timed && !capabilities.lacks.contains("PEXPIRE") &&
             !capabilities.lacks.contains(features::expiry);
    case Needs::groups:
    case Needs::timed_groups:
      return !capabilities.lacks.contains("XADD") && !capabilities.lacks.contains("XREADGROUP") &&
             (options.timed || need == Needs::groups);
    case Needs::subscriptions:
      return !capabilities.lacks.contains("SUBSCRIBE");
    case Needs::own_server:
      return capabilities.exclusive;
    default:
      return true;
  }
}

bool is_pair_race(const PatternRow* row) {
  return std::ranges::count(std::array{command_pair_race, two_key_pair_race, transaction_pair_race,
                                       script_pair_race, watch_pair_race},
                            row->add_to) > 0;
}

// The command without which a workload would test nothing of what it is named for.
const char* subject_of(std::string_view workload) {
  if (workload == "lua") return "EVAL";
  if (workload == "watch") return "WATCH";
  if (workload == "streams") return "XADD";
  if (workload == "pubsub") return "SUBSCRIBE";
  return workload == "multi" ? "MULTI" : "GET";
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

std::span<const WorkloadName> workload_names() { return workload::names; }

Workload::Workload(const WorkloadOptions& options) {
  using namespace workload;
  const auto column = column_of(options.name);
  const auto& lacks = options.capabilities.lacks;
  name_ = names.at(column).name;
  for (const std::string_view essential : {subject_of(name_), "GET", "SET", "DEL"}) {
    if (lacks.contains(essential)) {
      throw std::invalid_argument(
          fmt::format("the {} workload needs {}, which the target lacks or --skip names", name_, essential));
    }
  }
  settings_ = {.capabilities = options.capabilities,
               .forms = forms_for(options.capabilities),
               .clients = options.clients};
  seed_ = options.seed;
  for (const auto& row : patterns) {
    if (is_met(row.need, options)) patterns_.insert(patterns_.end(), row.weights.at(column), &row);
  }
  std::ranges::copy_if(patterns_, std::back_inserter(pair_races_), is_pair_race);
  if (patterns_.empty()) {
    throw std::invalid_argument(fmt::format("the {} workload cannot run on this target", name_));
  }
}

// Once a server has shown a fault, the sequential patterns soon find all that they can, so races get the
// time.
const workload::PatternRow& Workload::pattern_of(std::uint64_t round_number, RandomSource& random) const {
  constexpr std::uint64_t even_rounds = 2000;
  const bool favours_pair_races =
      avoidance_.is_active() && round_number >= even_rounds && !pair_races_.empty();
  return *random.pick(favours_pair_races && random.percent(65) ? pair_races_ : patterns_);
}

Program Workload::draw(const workload::PatternRow& row, RandomSource& random,
                       std::string_view key_prefix) const {
  using namespace workload;
  auto swarm = draw_swarm(random.next());
  if (name_ == "errors") {
    swarm.odd_argument_percent = std::max(swarm.odd_argument_percent, 10U);
    swarm.wrong_type_percent = std::max(swarm.wrong_type_percent, 10U);
  }
  if (name_ == "streams") swarm.types = bit_of(Type::stream);
  if (settings_.capabilities.lacks.contains("XADD")) swarm.types &= ~bit_of(Type::stream);
  RoundBuilder round(settings_, swarm, random.next(), key_prefix);
  for (std::uint32_t i = 0; i < row.repeats; ++i) row.add_to(round);
  // A pattern does nothing if the target lacks its commands.
  if (round.is_empty()) command_between_reads(round);
  return std::move(round).finish();
}

// Rejection sampling: a program is kept with its chance of showing no known anomaly. If all the draws are
// rejected, one of them is picked in proportion to that chance.
Program Workload::program(std::uint64_t round_number, std::string_view key_prefix) const {
  using namespace workload;
  constexpr int draws_max = 12;
  // Stream `round_number` is taken: it seeds the round's schedule.
  RandomSource random(seed_, ~round_number);
  const PatternRow& row = pattern_of(round_number, random);
  if (!avoidance_.is_active()) return draw(row, random, key_prefix);
  Program chosen;
  double chances = 0;
  for (int draws = 0; draws < draws_max; ++draws) {
    Program program = draw(row, random, key_prefix);
    const double chance = avoidance_.chance_of_clean_run(FailureAvoidance::Profile(program));
    chances += chance;
    const bool accepted = random.fraction() < chance;
    if (accepted || random.fraction() * chances <= chance) chosen = std::move(program);
    if (accepted) break;
  }
  avoidance_.note_use(FailureAvoidance::Profile(chosen));
  return chosen;
}

rc::Gen<Program> Workload::rounds(std::string key_prefix) const {
  return [this, key_prefix = std::move(key_prefix)](rc::Random random, int /*size*/) {
    return shrink_tree(program(random.next(), key_prefix));
  };
}

void Workload::avoid_known_failure(const Program& program, std::span<const std::string> commands) {
  avoidance_.note_failure(workload::FailureAvoidance::Profile(program), commands);
}

void Workload::avoid(std::span<const std::string> commands) { avoidance_.forbid(commands); }

}  // namespace redlin
