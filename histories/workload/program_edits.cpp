#include "histories/workload/program_edits.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "histories/workload/generated_ids.h"
#include "histories/workload/random_source.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/command_table.h"
#include "protocol/text.h"
#include "protocol/transaction_parser.h"

namespace redlin::shrinking {
namespace {

void for_each_pipeline(Program& program, const std::function<void(Pipeline&)>& visit) {
  for (auto& pipelines : program.clients) std::ranges::for_each(pipelines, visit);
}

// By phase, each client's pipelines in it.
using Phases = std::map<std::uint32_t, std::map<std::uint32_t, std::vector<Pipeline>>>;

Phases phases_of(const Program& program) {
  Phases phases;
  for (std::uint32_t client = 0; client < program.clients.size(); ++client) {
    for (const auto& pipeline : program.clients[client]) phases[pipeline.phase][client].push_back(pipeline);
  }
  return phases;
}

std::vector<Pipeline> one_by_one(const std::vector<Pipeline>& pipelines) {
  std::vector<Pipeline> singles;
  for (const auto& pipeline : pipelines) {
    for (const auto& command : pipeline.commands) {
      const bool is_last = &command == &pipeline.commands.back();
      singles.push_back({.phase = pipeline.phase,
                         .pause_ms = &command == pipeline.commands.data() ? pipeline.pause_ms : 0,
                         .commands = {command},
                         .detached = is_last && pipeline.detached,
                         .cut = is_last ? pipeline.cut : Cut::none});
    }
  }
  return singles;
}

// When a pipeline loses all its commands, its pause moves to the next pipeline, and its cut to its client's
// previous one.
void keep_effects_of_empty_pipelines(Program& program) {
  std::multimap<std::uint32_t, Pipeline*> by_phase;
  for (auto& pipelines : program.clients) {
    Pipeline* previous = nullptr;
    for (auto& pipeline : pipelines) {
      by_phase.emplace(pipeline.phase, &pipeline);
      if (!pipeline.commands.empty()) {
        previous = &pipeline;
      } else if (pipeline.cut != Cut::none && previous != nullptr && previous->cut == Cut::none) {
        previous->cut = Cut::after_reply;
      }
    }
  }
  std::uint32_t owed_ms = 0;
  for (const auto& [phase, pipeline] : by_phase) {
    owed_ms += pipeline->pause_ms;
    if (!pipeline->commands.empty()) pipeline->pause_ms = std::exchange(owed_ms, 0);
  }
}

// The command with each one alone of the fields, IDs or streams that it ends with.
std::vector<Command> with_one_of_its_list(Args args) {
  const auto marker = std::ranges::find_if(args, [](std::string_view arg) {
    return is_word(arg, "FIELDS") || is_word(arg, "IDS") || is_word(arg, "STREAMS");
  });
  const Args list(marker, args.end());
  if (list.size() < 4) return {};
  std::vector<Command> commands;
  const auto add = [&](const std::vector<std::string_view>& end) {
    std::vector<std::string_view> words(args.begin(), marker + 1);
    words.insert(words.end(), end.begin(), end.end());
    commands.emplace_back(Args(words));
  };
  if (is_word(list[0], "STREAMS")) {
    for (std::size_t count = list.size() / 2, i = 1; i <= count && i + count < list.size(); ++i)
      add({list[i], list[i + count]});
  } else if (is_word(args[0], "HSETEX")) {
    for (std::size_t i = 2; i + 1 < list.size(); i += 2) add({"1", list[i], list[i + 1]});
  } else {
    for (const std::string_view each : list.subspan(2)) add({"1", each});
  }
  return commands;
}

// Leaves the connection as a run does between two rounds: closed if it is in a transaction, or has chosen a
// database, a protocol or a subscription, and else with no watch.
void end_round(std::vector<Pipeline>& pipelines) {
  TransactionParser connection;
  bool has_chosen = false;
  for (const auto& pipeline : pipelines) {
    for (const auto& command : pipeline.commands) {
      connection.next(command);
      const CommandSpec* spec = find_command(command.args());
      has_chosen = has_chosen || is_word(command[0], "SELECT") || is_word(command[0], "HELLO") ||
                   (spec != nullptr && spec->has(CommandSpec::changes_subscriptions));
    }
  }
  if (pipelines.empty() || pipelines.back().cut != Cut::none) return;
  if (connection.in_multi() || has_chosen) {
    pipelines.back().cut = Cut::after_reply;
  } else if (connection.is_watching()) {
    pipelines.push_back({.phase = pipelines.back().phase, .commands = {{"UNWATCH"}}});
  }
}

}  // namespace

const Command& command_at(const Program& program, CommandPosition place) {
  return program.clients[place.client][place.pipeline].commands[place.index];
}

std::vector<CommandPositions> units_of(const Program& program) {
  std::vector<CommandPositions> units;
  for (std::uint32_t client = 0; client < program.clients.size(); ++client) {
    TransactionParser connection;
    for (std::uint32_t pipeline = 0; pipeline < program.clients[client].size(); ++pipeline) {
      const auto& commands = program.clients[client][pipeline].commands;
      for (std::uint32_t index = 0; index < commands.size(); ++index) {
        if (!connection.in_multi()) units.emplace_back();
        units.back().push_back({client, pipeline, index});
        connection.next(commands[index]);
      }
      if (program.clients[client][pipeline].cut != Cut::none) connection = {};
    }
  }
  std::ranges::stable_sort(units, {}, [&](const CommandPositions& unit) {
    return program.clients[unit[0].client][unit[0].pipeline].phase;
  });
  return units;
}

std::vector<CommandPositions> units_by_effect(const Program& program) {
  std::vector<CommandPositions> units = units_of(program);
  std::ranges::stable_sort(units, {}, [&](const CommandPositions& unit) {
    return program.clients[unit.back().client][unit.back().pipeline].phase;
  });
  return units;
}

CommandPositions joined(std::span<const CommandPositions> groups) {
  CommandPositions places;
  for (const auto& group : groups) places.insert(places.end(), group.begin(), group.end());
  return places;
}

std::uint32_t phase_count(const Program& program) {
  const Phases phases = phases_of(program);
  return phases.empty() ? 0 : phases.rbegin()->first + 1;
}

bool ends_inside_transaction(const std::vector<Pipeline>& pipelines) {
  TransactionParser connection;
  for (const auto& pipeline : pipelines) {
    for (const auto& command : pipeline.commands) connection.next(command);
  }
  return connection.in_multi();
}

Program tidy(Program program) {
  keep_effects_of_empty_pipelines(program);
  for (auto& pipelines : program.clients)
    std::erase_if(pipelines, [](const Pipeline& pipeline) { return pipeline.commands.empty(); });
  std::erase_if(program.clients, [](const auto& pipelines) { return pipelines.empty(); });

  std::map<std::uint32_t, std::uint32_t> renumbered;
  for_each_pipeline(program, [&](const Pipeline& pipeline) { renumbered[pipeline.phase]; });
  std::uint32_t next = 0;
  for (auto& entry : renumbered) entry.second = next++;
  for_each_pipeline(program, [&](Pipeline& pipeline) { pipeline.phase = renumbered[pipeline.phase]; });
  std::erase_if(program.faults, [&](const ServerFault& fault) { return !renumbered.contains(fault.phase); });
  for (auto& fault : program.faults) fault.phase = renumbered[fault.phase];
  return program;
}

Program without(Program program, const CommandPositions& places) {
  for (const auto place : places) program.clients[place.client][place.pipeline].commands[place.index] = {};
  for_each_pipeline(program, [](Pipeline& pipeline) { std::erase(pipeline.commands, Command()); });
  return tidy(std::move(program));
}

Program replace_command(Program program, const Command& command, const std::vector<Command>& replacement) {
  for_each_pipeline(program, [&](Pipeline& pipeline) {
    for (auto& old : std::exchange(pipeline.commands, {})) {
      if (old == command) {
        pipeline.commands.insert(pipeline.commands.end(), replacement.begin(), replacement.end());
      } else {
        pipeline.commands.push_back(std::move(old));
      }
    }
  });
  return tidy(std::move(program));
}

Program with_replacements(Program program, std::vector<Replacement> replacements) {
  std::ranges::sort(replacements, std::greater(), &Replacement::place);
  for (const auto& [place, commands] : replacements) {
    auto& sent = program.clients[place.client][place.pipeline].commands;
    sent.insert(sent.erase(sent.begin() + place.index), commands.begin(), commands.end());
  }
  return program;
}

Program replace_argument(Program program, std::string_view argument, std::string_view replacement) {
  for_each_pipeline(program, [&](Pipeline& pipeline) {
    for (auto& command : pipeline.commands) {
      std::vector<std::string_view> args(command.args().begin(), command.args().end());
      std::replace(args.begin() + 1, args.end(), argument, replacement);
      command = Command(Args(args));
    }
  });
  return program;
}

Program in_fixed_order(const Program& program, std::uint32_t order) {
  Program fixed{.clients = decltype(program.clients)(program.clients.size()),
                .key_prefix = program.key_prefix};
  RandomSource random(order);
  std::uint32_t next_phase = 0;
  for (auto& [phase, by_client] : phases_of(program)) {
    for (auto& [client, pipelines] : by_client) {
      if (order > 1 && by_client.size() > 1) pipelines = one_by_one(pipelines);
      std::ranges::reverse(pipelines);
    }
    while (!by_client.empty()) {
      const auto turn = order > 1 ? random.below(by_client.size()) : order * (by_client.size() - 1);
      const auto next_client = std::next(by_client.begin(), static_cast<std::ptrdiff_t>(turn));
      fixed.clients[next_client->first].emplace_back(std::move(next_client->second.back())).phase =
          next_phase++;
      next_client->second.pop_back();
      if (next_client->second.empty()) by_client.erase(next_client);
    }
    for (auto fault : program.faults) {
      if (std::exchange(fault.phase, next_phase - 1) == phase) fixed.faults.push_back(fault);
    }
  }
  return fixed;
}

Program ending_with(const Program& program, CommandPosition place, const std::vector<Command>& last) {
  const auto units = units_by_effect(program);
  const auto unit =
      std::ranges::find_if(units, [&](const auto& each) { return std::ranges::count(each, place) > 0; });
  // Nothing is tidied away, so that `place` stays where it is.
  Program start = program;
  for (const auto later : joined({unit + 1, units.end()}))
    start.clients[later.client][later.pipeline].commands[later.index] = {};
  for_each_pipeline(start, [](Pipeline& pipeline) { std::erase(pipeline.commands, Command()); });
  for (auto& pipelines : start.clients) {
    while (!pipelines.empty() && pipelines.back().commands.empty()) pipelines.pop_back();
  }
  start.clients[place.client].push_back({.phase = phase_count(program), .commands = last});
  return start;
}

Program with_clients_merged(Program program, std::size_t from, std::size_t to) {
  std::ranges::move(std::exchange(program.clients[from], {}), std::back_inserter(program.clients[to]));
  std::ranges::stable_sort(program.clients[to], {}, &Pipeline::phase);
  return tidy(std::move(program));
}

Program after(const Program& first, const Program& second, std::size_t shift) {
  Program both{.clients = first.clients, .key_prefix = second.key_prefix};
  std::ranges::for_each(both.clients, end_round);
  both.clients.resize(std::max(first.clients.size(), second.clients.size()));
  const std::uint32_t start = phase_count(first);
  for (std::size_t client = 0; client < second.clients.size(); ++client) {
    for (const Pipeline& pipeline : second.clients[client])
      both.clients[(client + shift) % both.clients.size()].emplace_back(pipeline).phase += start;
  }
  return tidy(std::move(both));
}

Program before_last_phase(const Program& inner, const Program& outer) {
  const std::uint32_t last = phase_count(outer) - 1;
  const std::uint32_t inserted = phase_count(inner);
  Program both = outer;
  for_each_pipeline(both,
                    [&](Pipeline& pipeline) { pipeline.phase += pipeline.phase == last ? inserted : 0; });
  for (const auto& pipelines : inner.clients) {
    for (Pipeline& pipeline : both.clients.emplace_back(pipelines)) pipeline.phase += last;
  }
  return tidy(std::move(both));
}

Program unpipelined(const Program& program) {
  Program result = program;
  for (auto& pipelines : result.clients) pipelines.clear();
  for (const auto& [phase, by_client] : phases_of(program)) {
    for (const auto& [client, pipelines] : by_client) {
      std::ranges::copy(by_client.size() > 1 ? pipelines : one_by_one(pipelines),
                        std::back_inserter(result.clients[client]));
    }
  }
  return result;
}

std::vector<std::vector<Command>> simpler_than(const Command& command) {
  using workload::PassThroughScript;
  std::vector<std::vector<Command>> simpler;
  if (const auto pass_through = PassThroughScript::from(command)) {
    simpler.push_back(pass_through->commands);
    for (const auto& inner : pass_through->commands) {
      simpler.push_back({PassThroughScript{.commands = {inner}}.command()});
      simpler.push_back(
          {PassThroughScript{.commands = {inner}, .declares_keys = pass_through->declares_keys}.command()});
    }
    std::erase(simpler, std::vector{command});
    return simpler;
  }
  const auto args = command.args();
  const auto* spec = find_command(args);
  if (spec == nullptr) return simpler;
  constexpr std::size_t ends_tried = 8;
  const auto name = to_upper(args[0]);
  // A subscriber's last command may serve only to read its messages.
  if (spec->has(CommandSpec::changes_subscriptions)) simpler.push_back({{"PING"}});
  // So that the case is the same in each run.
  if (const auto numbered = with_entry_id(command, "900-*")) simpler.push_back({*numbered});
  if (!spec->has(CommandSpec::runs_script)) {
    for (const Command& shorter : with_one_of_its_list(args)) simpler.push_back({shorter});
  }
  // The end of a long command goes in ever smaller pieces.
  for (std::size_t dropped = std::bit_floor(args.size() / 2);
       dropped > 4 && !spec->has(CommandSpec::runs_script); dropped /= 2)
    simpler.push_back({Command(args.first(args.size() - dropped))});
  // Drops 4, 2 or 1 adjacent arguments, as options, fields and members come alone or in pairs. Dropping none
  // only puts the name in upper case.
  for (const std::size_t dropped : {4U, 2U, 1U, 0U}) {
    if (dropped >= args.size() || (dropped == 0 && name == args[0])) continue;
    if (dropped > 0 && (spec->has(CommandSpec::runs_script) || !spec->accepts_count(args.size() - dropped)))
      continue;
    for (auto start = args.size() - dropped; start >= (dropped == 0 ? args.size() : 1); --start) {
      // In a long command the middle is like the ends, and to try it all would use up the time.
      if (start > ends_tried && start + dropped + ends_tried < args.size()) continue;
      std::vector<std::string_view> rest(args.begin(), args.end());
      rest[0] = name;
      const auto first = rest.begin() + static_cast<std::ptrdiff_t>(start);
      rest.erase(first, first + static_cast<std::ptrdiff_t>(dropped));
      simpler.push_back({Command(Args(rest))});
    }
  }
  return simpler;
}

}  // namespace redlin::shrinking
