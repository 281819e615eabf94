#include "harness/runner/fault_plan.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "histories/workload/random_source.h"
#include "histories/workload/requirements.h"
#include "protocol/command_table.h"
#include "protocol/transaction_parser.h"

namespace redlin {
namespace {

// A kill in the middle of this script must leave its two keys equal. The loop takes a few milliseconds.
constexpr std::string_view slow_pair_script =
    "redis.call('INCR', KEYS[1]) for _ = 1, 300000 do end return redis.call('INCR', KEYS[2])";

std::uint32_t last_phase_of(const Program& program) {
  std::uint32_t last = 0;
  for (const auto& pipelines : program.clients)
    last = std::max(last, pipelines.empty() ? 0 : pipelines.back().phase);
  return last;
}

struct CutSite {
  std::size_t pipeline = 0;
  std::size_t command = 0;
  Cut cut = Cut::none;
  TransactionParser connection;  // After that command.
};

// Picks a place at random, favouring those inside a transaction or at its commit. The last phase reads the
// outcome, and is never cut.
std::optional<CutSite> choose_cut(const std::vector<Pipeline>& pipelines, std::uint32_t last_phase,
                                  RandomSource& random) {
  std::optional<CutSite> chosen;
  std::uint32_t total_weight = 0;
  TransactionParser connection;
  for (std::size_t b = 0; b < pipelines.size() && pipelines[b].phase < last_phase; ++b) {
    for (std::size_t c = 0; c < pipelines[b].commands.size(); ++c) {
      const Command& command = pipelines[b].commands[c];
      const TransactionRole role = connection.next(command);
      const auto offer = [&](Cut cut, std::uint32_t weight) {
        if (random.below(total_weight += weight) < weight) chosen = {b, c, cut, connection};
      };
      const bool commits = is_word(command[0], "EXEC") || is_word(command[0].substr(0, 4), "EVAL");
      offer(Cut::before_reply, commits ? 12 : 2);
      offer(Cut::mid_command, commits ? 4 : 1);
      if (connection.in_multi() || role == TransactionRole::watch) offer(Cut::after_reply, 4);
    }
  }
  return chosen;
}

// Splits the pipeline so that few commands lose their replies. Any prefix of those may have run, at any time,
// so a long one makes a round hard to decide.
void answer_all_but_last(std::vector<Pipeline>& pipelines, std::size_t index) {
  constexpr std::size_t lost_commands_max = 4;
  std::vector<Command>& commands = pipelines[index].commands;
  if (commands.size() <= lost_commands_max) return;
  const auto split = commands.end() - lost_commands_max;
  Pipeline answered{
      pipelines[index].phase, std::exchange(pipelines[index].pause_ms, 0), {commands.begin(), split}};
  commands.erase(commands.begin(), split);
  pipelines.insert(pipelines.begin() + index, std::move(answered));
}

// The client goes on over a new connection, but without what is left of the transaction that it was in.
void apply_cut(std::vector<Pipeline>& pipelines, const CutSite& site) {
  Pipeline rest = pipelines[site.pipeline];
  rest.pause_ms = 0;
  rest.commands.erase(rest.commands.begin(), rest.commands.begin() + site.command + 1);
  pipelines[site.pipeline].commands.resize(site.command + 1);
  pipelines[site.pipeline].cut = site.cut;
  // A pop that waits is cut at once, or it would keep later phases waiting.
  if (std::exchange(pipelines[site.pipeline].detached, false) && site.cut == Cut::after_reply)
    pipelines[site.pipeline].cut = Cut::before_reply;
  pipelines.insert(pipelines.begin() + site.pipeline + 1, std::move(rest));
  TransactionParser connection = site.connection;
  for (Pipeline& later : std::span(pipelines).subspan(site.pipeline + 1)) {
    auto end = later.commands.begin();
    while (connection.in_multi() && end != later.commands.end()) connection.next(*end++);
    later.commands.erase(later.commands.begin(), end);
  }
  answer_all_but_last(pipelines, site.pipeline);
  std::erase_if(pipelines, [](const Pipeline& pipeline) { return pipeline.commands.empty(); });
}

// How many commands that may hold a script's text are sent whole, and how many name a script by its SHA1.
std::pair<std::size_t, std::size_t> count_script_commands(const std::vector<Pipeline>& pipelines) {
  std::pair<std::size_t, std::size_t> counts;
  for (const Pipeline& pipeline : pipelines) {
    for (const Command& command : pipeline.commands) {
      if (pipeline.cut == Cut::mid_command && &command == &pipeline.commands.back()) continue;
      if (is_word(command[0].substr(0, 7), "EVALSHA")) {
        ++counts.second;
      } else if (is_word(command[0].substr(0, 4), "EVAL") || is_word(command[0], "SCRIPT")) {
        ++counts.first;
      }
    }
  }
  return counts;
}

void add_cuts(Program& program, RandomSource& random) {
  const std::uint32_t last_phase = last_phase_of(program);
  const bool uses_sha1 =
      std::any_of(program.clients.begin(), program.clients.end(),
                  [](const auto& pipelines) { return count_script_commands(pipelines).second > 0; });
  const std::size_t first = random.below(program.clients.size());
  // Each lost reply doubles what may have happened, so a round gets few.
  std::uint32_t wanted = 1 + random.below(2);
  for (std::size_t i = 0; i < program.clients.size() && wanted > 0; ++i) {
    std::vector<Pipeline>& pipelines = program.clients[(first + i) % program.clients.size()];
    const auto site = choose_cut(pipelines, last_phase, random);
    if (!site) continue;
    std::vector<Pipeline> cut = pipelines;
    apply_cut(cut, *site);
    // A server may have the script from an earlier round, and a history without its text cannot be judged.
    if (uses_sha1 && count_script_commands(cut).first < count_script_commands(pipelines).first) continue;
    pipelines = std::move(cut);
    --wanted;
  }
}

// The phase of a random command, so that busy phases get most faults.
std::uint32_t choose_phase(const Program& program, RandomSource& random) {
  const std::uint32_t last_phase = last_phase_of(program);
  std::uint32_t chosen = 0;
  std::size_t total = 0;
  for (const auto& pipelines : program.clients) {
    for (const Pipeline& pipeline : pipelines) {
      if (pipeline.phase == last_phase || pipeline.commands.empty()) continue;
      if (random.below(total += pipeline.commands.size()) < pipeline.commands.size()) chosen = pipeline.phase;
    }
  }
  return chosen;
}

void add_kill(Program& program, bool has_lua, RandomSource& random) {
  ServerFault fault{.kind = ServerFault::Kind::kill, .phase = choose_phase(program, random)};
  fault.delay_us = random.below(std::uint64_t{16} << random.below(8));
  if (has_lua && random.one_in(3)) {
    const std::string left = program.key_prefix + "pair:left";
    const std::string right = program.key_prefix + "pair:right";
    program.clients.push_back(
        {{.phase = fault.phase, .commands = {{"EVAL", slow_pair_script, "2", left, right}}},
         {.phase = last_phase_of(program) + 1, .commands = {{"MGET", left, right}}}});
    fault.delay_us = 200 + random.below(2000);
  }
  program.faults.push_back(fault);
}

// Nodes share no scripts, subscribers or waiters, and a key that moves gets its time to live anew.
bool can_be_judged_across_a_move(const Program& program) {
  const auto stays_on_its_node = [](const Command& command) {
    const CommandSpec* spec = find_command(command.args());
    return spec != nullptr &&
           (spec->family == Family::pubsub || spec->has(CommandSpec::reveals_deadline) ||
            (spec->family == Family::script && spec->name != "EVAL" && spec->name != "EVAL_RO"));
  };
  return !requirements_of(program).timed && std::ranges::none_of(program.clients, [&](const auto& pipelines) {
    return std::ranges::any_of(pipelines, [&](const Pipeline& pipeline) {
      return std::ranges::any_of(pipeline.commands, stays_on_its_node);
    });
  });
}

}  // namespace

void add_faults(Program& program, const FaultPlan& plan, bool has_lua, std::uint64_t seed) {
  RandomSource random(seed, 3);
  if (program.clients.empty()) return;
  if (plan.cuts != Frequency::never && random.one_in(plan.cuts == Frequency::often ? 2 : 24))
    add_cuts(program, random);
  // A restart takes as long as many rounds, so kills are rarer when the user asked for cuts too.
  const std::uint32_t rounds_per_fault = plan.cuts == Frequency::often ? 50 : 4;
  if (plan.kills && random.one_in(rounds_per_fault)) {
    add_kill(program, has_lua, random);
  } else if (plan.pauses && random.one_in(rounds_per_fault)) {
    program.faults.push_back(
        {ServerFault::Kind::pause, choose_phase(program, random), random.below(300), 4 + random.below(30)});
  } else if (plan.moves && random.one_in(2) && can_be_judged_across_a_move(program)) {
    program.faults.push_back({ServerFault::Kind::move, choose_phase(program, random), random.below(100)});
  }
  // The node with the round's keys gets at least half of the faults.
  if (!program.faults.empty() && plan.nodes > 1 && random.one_in(2))
    program.faults.back().node = random.below(plan.nodes);
}

}  // namespace redlin
