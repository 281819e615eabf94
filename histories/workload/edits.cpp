#include "histories/workload/edits.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "histories/workload/random_source.h"
#include "histories/workload/scripts.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin::shrinking {
namespace {

bool is_named(const Command& command, std::string_view name) {
  return command.size() == 1 && is_word(command[0], name);
}

bool is_queueing_after(const Command& command, bool was_queueing) {
  return was_queueing ? !is_named(command, "EXEC") && !is_named(command, "DISCARD")
                      : is_named(command, "MULTI");
}

void for_each_burst(Program& program, const std::function<void(Burst&)>& visit) {
  for (auto& bursts : program.clients) std::ranges::for_each(bursts, visit);
}

// By phase, each client's bursts in it.
using Phases = std::map<std::uint32_t, std::map<std::uint32_t, std::vector<Burst>>>;

Phases phases_of(const Program& program) {
  Phases phases;
  for (std::uint32_t client = 0; client < program.clients.size(); ++client) {
    for (const auto& burst : program.clients[client]) phases[burst.phase][client].push_back(burst);
  }
  return phases;
}

std::vector<Burst> one_by_one(const std::vector<Burst>& bursts) {
  std::vector<Burst> singles;
  for (const auto& burst : bursts) {
    for (const auto& command : burst.commands) {
      const bool is_last = &command == &burst.commands.back();
      singles.push_back({.phase = burst.phase,
                         .pause_ms = &command == burst.commands.data() ? burst.pause_ms : 0,
                         .commands = {command},
                         .detached = is_last && burst.detached,
                         .cut = is_last ? burst.cut : Cut::none});
    }
  }
  return singles;
}

// When a burst loses all its commands, its pause moves to the next burst, and its cut to its client's
// previous one.
void keep_effects_of_empty_bursts(Program& program) {
  std::multimap<std::uint32_t, Burst*> by_phase;
  for (auto& bursts : program.clients) {
    Burst* previous = nullptr;
    for (auto& burst : bursts) {
      by_phase.emplace(burst.phase, &burst);
      if (!burst.commands.empty()) {
        previous = &burst;
      } else if (burst.cut != Cut::none && previous != nullptr && previous->cut == Cut::none) {
        previous->cut = Cut::after_reply;
      }
    }
  }
  std::uint32_t owed_ms = 0;
  for (const auto& [phase, burst] : by_phase) {
    owed_ms += burst->pause_ms;
    if (!burst->commands.empty()) burst->pause_ms = std::exchange(owed_ms, 0);
  }
}

// The everyday read of a read's first key. Its wrong reply says more of the cause than an unusual one's.
std::optional<Command> plain_read_for(const CommandSpec& spec, Args args) {
  const auto uses = key_uses(spec, args);
  if (uses.empty() || spec.has(CommandSpec::writes)) return std::nullopt;
  const std::string_view key = args[uses.front().position];
  switch (spec.family) {
    case Family::key:
      return Command{"EXISTS", key};
    case Family::string:
    case Family::bit:
      return Command{"GET", key};
    case Family::list:
      return Command{"LRANGE", key, "0", "-1"};
    case Family::hash:
      return Command{"HGETALL", key};
    case Family::set:
      return Command{"SMEMBERS", key};
    case Family::sorted_set:
      return Command{"ZRANGE", key, "0", "-1"};
    default:
      return std::nullopt;
  }
}

}  // namespace

const Command& command_at(const Program& program, CommandPosition place) {
  return program.clients[place.client][place.burst].commands[place.index];
}

std::vector<CommandPositions> units_of(const Program& program) {
  std::vector<CommandPositions> units;
  for (std::uint32_t client = 0; client < program.clients.size(); ++client) {
    bool queueing = false;
    for (std::uint32_t burst = 0; burst < program.clients[client].size(); ++burst) {
      const auto& commands = program.clients[client][burst].commands;
      for (std::uint32_t index = 0; index < commands.size(); ++index) {
        if (!queueing) units.emplace_back();
        units.back().push_back({client, burst, index});
        queueing = is_queueing_after(commands[index], queueing);
      }
      if (program.clients[client][burst].cut != Cut::none) queueing = false;
    }
  }
  std::ranges::stable_sort(units, {}, [&](const CommandPositions& unit) {
    return program.clients[unit[0].client][unit[0].burst].phase;
  });
  return units;
}

bool ends_inside_transaction(const std::vector<Burst>& bursts) {
  bool queueing = false;
  for (const auto& burst : bursts) {
    for (const auto& command : burst.commands) queueing = is_queueing_after(command, queueing);
  }
  return queueing;
}

Program tidy(Program program) {
  keep_effects_of_empty_bursts(program);
  for (auto& bursts : program.clients)
    std::erase_if(bursts, [](const Burst& burst) { return burst.commands.empty(); });
  std::erase_if(program.clients, [](const auto& bursts) { return bursts.empty(); });

  std::map<std::uint32_t, std::uint32_t> renumbered;
  for_each_burst(program, [&](const Burst& burst) { renumbered[burst.phase]; });
  std::uint32_t next = 0;
  for (auto& entry : renumbered) entry.second = next++;
  for_each_burst(program, [&](Burst& burst) { burst.phase = renumbered[burst.phase]; });
  std::erase_if(program.faults, [&](const ServerFault& fault) { return !renumbered.contains(fault.phase); });
  for (auto& fault : program.faults) fault.phase = renumbered[fault.phase];
  return program;
}

Program without(Program program, const CommandPositions& places) {
  for (const auto place : places) program.clients[place.client][place.burst].commands[place.index] = {};
  for_each_burst(program, [](Burst& burst) { std::erase(burst.commands, Command()); });
  return tidy(std::move(program));
}

Program replace_command(Program program, const Command& command, const std::vector<Command>& replacement) {
  for_each_burst(program, [&](Burst& burst) {
    for (auto& old : std::exchange(burst.commands, {})) {
      if (old == command) {
        burst.commands.insert(burst.commands.end(), replacement.begin(), replacement.end());
      } else {
        burst.commands.push_back(std::move(old));
      }
    }
  });
  return tidy(std::move(program));
}

Program replace_argument(Program program, std::string_view argument, std::string_view replacement) {
  for_each_burst(program, [&](Burst& burst) {
    for (auto& command : burst.commands) {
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
  Dice dice(order);
  std::uint32_t next_phase = 0;
  for (auto& [phase, by_client] : phases_of(program)) {
    for (auto& [client, bursts] : by_client) {
      if (order > 1 && by_client.size() > 1) bursts = one_by_one(bursts);
      std::ranges::reverse(bursts);
    }
    while (!by_client.empty()) {
      const auto turn = order > 1 ? dice.below(by_client.size()) : order * (by_client.size() - 1);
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

Program unpipelined(const Program& program) {
  Program result = program;
  for (auto& bursts : result.clients) bursts.clear();
  for (const auto& [phase, by_client] : phases_of(program)) {
    for (const auto& [client, bursts] : by_client) {
      std::ranges::copy(by_client.size() > 1 ? bursts : one_by_one(bursts),
                        std::back_inserter(result.clients[client]));
    }
  }
  return result;
}

std::vector<std::vector<Command>> simpler_than(const Command& command) {
  using workload::Relay;
  std::vector<std::vector<Command>> simpler;
  if (const auto relay = Relay::from(command)) {
    simpler.push_back(relay->commands);
    for (const auto& inner : relay->commands) {
      simpler.push_back({Relay{.commands = {inner}}.command()});
      simpler.push_back({Relay{.commands = {inner}, .declares_keys = relay->declares_keys}.command()});
    }
    std::erase(simpler, std::vector{command});
    return simpler;
  }
  const auto args = command.args();
  const auto* spec = find_command(args);
  if (spec == nullptr) return simpler;
  if (const auto read = plain_read_for(*spec, args); read && !is_word(args[0], (*read)[0]))
    simpler.push_back({*read});
  const auto name = to_upper(args[0]);
  // Drops 4, 2 or 1 adjacent arguments, as options, fields and members come alone or in pairs. Dropping none
  // only puts the name in upper case.
  for (const std::size_t dropped : {4U, 2U, 1U, 0U}) {
    if (dropped >= args.size() || (dropped == 0 && name == args[0])) continue;
    if (dropped > 0 && (spec->has(CommandSpec::runs_script) || !spec->accepts_count(args.size() - dropped)))
      continue;
    for (auto start = args.size() - dropped; start >= (dropped == 0 ? args.size() : 1); --start) {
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
